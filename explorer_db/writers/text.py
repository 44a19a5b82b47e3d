"""The text formats that carry every row. DuckDB formats the rows, and they stream in blocks."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

import duckdb
from duckdb.sqltypes import DuckDBPyType

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.escape import one_line, printable
from explorer_db.common.sql import identifier, literal
from explorer_db.io.temporary import staging
from explorer_db.query.rows import FLOATS, NESTED, NUMBERS, Rows
from explorer_db.store.paths import cache_folder

# Python and DuckDB both read these patterns: one for the header, the other for the rows.
_SIGN = "[-=+@\uff0d\uff1d\uff0b\uff20]"  # With their full-width forms.
_FORMULA = rf"^\s*{_SIGN}|^[\t\r]"
# A spreadsheet that splits on semicolons heeds no quote after a comma, so these begin cells too.
_INNER_FORMULA = rf'([;\n])([ \t"]*{_SIGN})'
_INNER_INERT = r"\1'\2"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_MARKUP = r"([\\`*\[\]<>|&~$]|\b_|_\b)"
_BLOCK_BYTES = 1 << 20
_BATCH_ROWS = 8192
_DESCRIPTORS = Path("/dev/fd")


def csv(rows: Rows) -> Generator[str]:
    """Comma-separated values. NULL is nothing, and empty text is a pair of quotes."""
    names = (re.sub(_INNER_FORMULA, _INNER_INERT, name) for name in rows.names)
    return _delimited(rows, rows.converted(_inert_throughout), names, ",")


def tsv(rows: Rows) -> Generator[str]:
    """Tab-separated values, one row a line."""
    relation = rows.converted(lambda column, kind: _on_one_line(_inert(column, kind), kind))
    return _delimited(rows, relation, map(one_line, rows.names), "\t")


def jsonl(rows: Rows) -> Generator[str]:
    """One JSON object a line."""
    fields = zip(rows.names, rows.expressions(_finite), strict=True)
    packed = ", ".join(f"{identifier(name)} := {sql}" for name, sql in fields)
    line = f"to_json(struct_pack({packed}))::VARCHAR"
    if any(kind.id in NESTED or str(kind) == "JSON" for kind in rows.relation.types):
        line = _finite_inside(line)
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
    return _headed(
        f"| {' | '.join(names)} |\n| {' | '.join(rules)} |\n",
        _lines(rows, f"'| ' || concat_ws(' | ', {cells}) || ' |'"),
    )


def markdown_text(text: str) -> str:
    """Escape text, so that Markdown shows it as it is."""
    return one_line(re.sub(_MARKUP, r"\\\1", text))


def _inert(column: str, kind: DuckDBPyType) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if kind.id in NUMBERS:
        return column
    text = f"{column}::VARCHAR"
    return (
        f"CASE WHEN regexp_matches({text}, {literal(_FORMULA)}) "
        f"AND NOT regexp_full_match({text}, {literal(_NUMBER)}) THEN '''' || {text} ELSE {text} END"
    )


def _inert_throughout(column: str, kind: DuckDBPyType) -> str:
    if kind.id in NUMBERS:
        return column
    text, pattern = _inert(column, kind), literal(_INNER_FORMULA)
    return (
        f"CASE WHEN contains({column}::VARCHAR, ';') OR contains({column}::VARCHAR, chr(10)) "
        f"THEN regexp_replace({text}, {pattern}, {literal(_INNER_INERT)}, 'g') ELSE {text} END"
    )


def _on_one_line(text: str, kind: DuckDBPyType) -> str:
    if kind.id in NUMBERS:
        return text
    return f"replace(replace({text}, chr(9), '\\t'), chr(10), '\\n')"


def _finite(column: str, kind: DuckDBPyType) -> str:
    return f"CASE WHEN isfinite({column}) THEN {column} END" if kind.id in FLOATS else column


def _finite_inside(line: str) -> str:
    """Make null of NaN at any depth: mark each string and each NaN, then unmark the strings."""
    token = literal(r'("(?:[^"\\]|\\.)*")|-?Infinity|NaN')
    marked = f"regexp_replace({line}, {token}, '\\1' || chr(1), 'g')"
    return f"replace(replace({marked}, '\"' || chr(1), '\"'), chr(1), 'null')"


def _markdown_cell(column: str, kind: DuckDBPyType) -> str:
    text = f"{column}::VARCHAR"
    if kind.id not in NUMBERS:
        text = _on_one_line(f"regexp_replace({text}, {literal(_MARKUP)}, '\\\\\\1', 'g')", kind)
    return f"coalesce({text}, '*NULL*')"


def _delimited(
    rows: Rows, relation: duckdb.DuckDBPyRelation, names: Iterable[str], separator: str
) -> Generator[str]:
    header = separator.join(_heading(name, separator) for name in names)
    return _headed(printable(header) + "\n", _blocks(rows, relation, separator, quote='"'))


def _heading(name: str, separator: str) -> str:
    if re.search(_FORMULA, name) and not re.fullmatch(_NUMBER, name):
        name = "'" + name
    return identifier(name) if re.search(f'["\n{separator}]', name) else name


def _headed(header: str, blocks: Generator[str]) -> Generator[str]:
    """Hold the header back until there are rows, so that a query that fails prints nothing."""
    with closing(blocks):
        yield header + next(blocks, "")
        yield from blocks


def _lines(rows: Rows, line: str) -> Generator[str]:
    return _blocks(rows, rows.relation.project(f"{line} AS line"), ",", quote="")


def _blocks(
    rows: Rows, relation: duckdb.DuckDBPyRelation, separator: str, quote: str
) -> Generator[str]:
    """Yield blocks of whole lines. DuckDB can write them only to something that has a path."""
    if rows.most is not None:
        yield from _fetched_blocks(rows, relation, separator, quote)
        return

    def write(path: str) -> None:
        relation.write_csv(
            path, sep=separator, quotechar=quote, escapechar=quote, header=False, use_tmp_file=False
        )

    route = _through_pipe if _DESCRIPTORS.is_dir() else _through_file
    with route(rows.cursor, write) as stream:
        while block := stream.read(_BLOCK_BYTES):
            yield printable((block + stream.readline()).decode(errors="replace"))


def _fetched_blocks(
    rows: Rows, relation: duckdb.DuckDBPyRelation, separator: str, quote: str
) -> Generator[str]:
    """Yield the same lines where DuckDB may not write, quoting as its CSV writer does."""
    cells = [f"#{at}::VARCHAR" for at in range(1, len(relation.columns) + 1)]
    if quote:
        special = literal(f'^$|["#\n\r{separator}]')
        cells = [
            f"CASE WHEN regexp_matches({cell}, {special}) "
            f"""THEN '"' || replace({cell}, '"', '""') || '"' ELSE {cell} END"""
            for cell in cells
        ]
    lines = relation.project(f"concat({f', {literal(separator)}, '.join(cells)}, chr(10))")
    with CancellableCall(
        rows.cursor, lambda: lines.to_arrow_reader(_BATCH_ROWS)
    ).result() as reader:

        def fetch() -> list[str]:
            try:
                return next((batch[0].to_pylist() for batch in reader if len(batch)), [])
            except OSError as error:  # How DuckDB's errors come out of Arrow.
                raise duckdb.Error(str(error)) from None

        while block := CancellableCall(rows.cursor, fetch).result():
            yield printable("".join(block))


@contextmanager
def _through_pipe(
    cursor: duckdb.DuckDBPyConnection, write: Callable[[str], None]
) -> Iterator[BinaryIO]:
    """Give what another thread writes, as it is written."""
    read_end, write_end = os.pipe()

    def produce() -> None:
        try:
            write(f"{_DESCRIPTORS}/{write_end}")
        finally:
            os.close(write_end)

    job = CancellableCall(cursor, produce)
    try:
        # Closing the pipe frees a writer that is waiting on it, and cancelling one that is not.
        with os.fdopen(read_end, "rb") as pipe:
            yield pipe
    except BaseException:
        job.cancel()
        raise
    job.result()


@contextmanager
def _through_file(
    cursor: duckdb.DuckDBPyConnection, write: Callable[[str], None]
) -> Iterator[BinaryIO]:
    """Give what was written once it is all on disk, where a pipe has no path, as on Windows."""
    with staging(cache_folder()) as folder:
        path = Path(folder, "rows")
        CancellableCall(cursor, lambda: write(str(path))).result()
        with path.open("rb") as stream:
            yield stream
