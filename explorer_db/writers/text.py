"""The text formats that carry every row. DuckDB formats the rows, and they stream in blocks."""

import re
from collections.abc import Generator, Iterable
from contextlib import closing

import duckdb
from duckdb.sqltypes import DuckDBPyType

from explorer_db.common.escape import one_line, printable
from explorer_db.common.sql import identifier, literal
from explorer_db.query.rows import FLOATS, NESTED, NUMBERS, Rows
from explorer_db.writers.line_stream import line_blocks

# Python and DuckDB both read these patterns: one for the header, the other for the rows.
_SIGN = "[-=+@\uff0d\uff1d\uff0b\uff20]"  # With their full-width forms.
_FORMULA = rf"^\s*{_SIGN}|^[\t\r]"
# A spreadsheet that splits on semicolons ignores a quote after a comma, so these begin cells too.
_INNER_FORMULA = rf'([;\n])([ \t"]*{_SIGN})'
_INNER_ESCAPED = r"\1'\2"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_MARKUP = r"([\\`*\[\]<>|&~$]|\b_|_\b)"


def csv(rows: Rows) -> Generator[str]:
    """Comma-separated values. NULL is nothing, and empty text is a pair of quotes."""
    names = (re.sub(_INNER_FORMULA, _INNER_ESCAPED, name) for name in rows.names)
    return _delimited(rows, rows.converted(_escape_all_formulas), names, ",")


def tsv(rows: Rows) -> Generator[str]:
    """Tab-separated values, one row a line."""
    relation = rows.converted(
        lambda column, kind: _escape_whitespace(_escape_formula(column, kind), kind)
    )
    return _delimited(rows, relation, map(one_line, rows.names), "\t")


def jsonl(rows: Rows) -> Generator[str]:
    """One JSON object a line."""
    fields = zip(rows.names, rows.expressions(_finite), strict=True)
    packed = ", ".join(f"{identifier(name)} := {sql}" for name, sql in fields)
    line = f"to_json(struct_pack({packed}))::VARCHAR"
    if any(kind.id in NESTED or str(kind) == "JSON" for kind in rows.relation.types):
        line = _nested_finite(line)
    return _lines(rows, line)


def json(rows: Rows) -> Generator[str]:
    """An array of objects."""
    before = "[\n"
    with closing(jsonl(rows)) as blocks:
        for block in blocks:
            yield before + block[:-1].replace("\n", ",\n")
            before = ",\n"
    yield "[]\n" if before == "[\n" else "\n]\n"


def markdown(rows: Rows) -> Generator[str]:
    """A GitHub table. NULL is in italics, which escaped text cannot be."""
    names = map(markdown_text, rows.names)
    rules = ("---:" if kind.id in NUMBERS else "---" for kind in rows.relation.types)
    cells = ", ".join(rows.expressions(_markdown_cell))
    return _with_header(
        f"| {' | '.join(names)} |\n| {' | '.join(rules)} |\n",
        _lines(rows, f"'| ' || concat_ws(' | ', {cells}) || ' |'"),
    )


def markdown_text(text: str) -> str:
    """Escape text, so that Markdown shows it as it is."""
    return one_line(re.sub(_MARKUP, r"\\\1", text))


def _escape_formula(column: str, kind: DuckDBPyType) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if kind.id in NUMBERS:
        return column
    text = f"{column}::VARCHAR"
    return (
        f"CASE WHEN regexp_matches({text}, {literal(_FORMULA)}) "
        f"AND NOT regexp_full_match({text}, {literal(_NUMBER)}) THEN '''' || {text} ELSE {text} END"
    )


def _escape_all_formulas(column: str, kind: DuckDBPyType) -> str:
    if kind.id in NUMBERS:
        return column
    text, pattern = _escape_formula(column, kind), literal(_INNER_FORMULA)
    return (
        f"CASE WHEN contains({column}::VARCHAR, ';') OR contains({column}::VARCHAR, chr(10)) "
        f"THEN regexp_replace({text}, {pattern}, {literal(_INNER_ESCAPED)}, 'g') ELSE {text} END"
    )


def _escape_whitespace(text: str, kind: DuckDBPyType) -> str:
    if kind.id in NUMBERS:
        return text
    return f"replace(replace({text}, chr(9), '\\t'), chr(10), '\\n')"


def _finite(column: str, kind: DuckDBPyType) -> str:
    return f"CASE WHEN isfinite({column}) THEN {column} END" if kind.id in FLOATS else column


def _nested_finite(line: str) -> str:
    """Make null of NaN at any depth: mark each string and each NaN, then unmark the strings."""
    token = literal(r'("(?:[^"\\]|\\.)*")|-?Infinity|NaN')
    marked = f"regexp_replace({line}, {token}, '\\1' || chr(1), 'g')"
    return f"replace(replace({marked}, '\"' || chr(1), '\"'), chr(1), 'null')"


def _markdown_cell(column: str, kind: DuckDBPyType) -> str:
    text = f"{column}::VARCHAR"
    if kind.id not in NUMBERS:
        text = _escape_whitespace(
            f"regexp_replace({text}, {literal(_MARKUP)}, '\\\\\\1', 'g')", kind
        )
    return f"coalesce({text}, '*NULL*')"


def _delimited(
    rows: Rows, relation: duckdb.DuckDBPyRelation, names: Iterable[str], separator: str
) -> Generator[str]:
    header = separator.join(_header_cell(name, separator) for name in names)
    return _with_header(printable(header) + "\n", line_blocks(rows, relation, separator, quote='"'))


def _header_cell(name: str, separator: str) -> str:
    if re.search(_FORMULA, name) and not re.fullmatch(_NUMBER, name):
        name = "'" + name
    return identifier(name) if re.search(f'["\n{separator}]', name) else name


def _with_header(header: str, blocks: Generator[str]) -> Generator[str]:
    """Hold the header back until there are rows, so that a query that fails prints nothing."""
    with closing(blocks):
        yield header + next(blocks, "")
        yield from blocks


def _lines(rows: Rows, line: str) -> Generator[str]:
    return line_blocks(rows, rows.relation.project(f"{line} AS line"), ",", quote="")
