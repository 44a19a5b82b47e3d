"""Write the reference pages from the definitions. Run `python docs/generate.py` after a change."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from explorer_db.definitions.folders import QUERIES
from explorer_db.definitions.macros import MACROS, Macro, all_macros
from explorer_db.definitions.parameters import Parameter
from explorer_db.definitions.queryfile import SavedQuery, read_query
from explorer_db.definitions.rules import read_rule
from explorer_db.definitions.saved import RULES
from explorer_db.definitions.tables import all_tables

DOCS = Path(__file__).resolve().parent
REFERENCE = DOCS / "reference"

# The folders of schemas/, in the order of the page.
KINDS = {
    "unified": "Views across layers",
    "timeline": "Device timeline",
    "samples": "Device samples",
    "rollups": "Device totals",
    "system": "Host and runtime",
    "hierarchy": "Compiler hierarchy",
    "reference": "Look-up tables",
    "profile": "About the profile",
}

TABLES_OPENING = """\
# Tables

Every profile has all of these tables; one that the capture lacks is empty. Those of Neuron
Explorer keep the names, columns and units of its schema 7.4.0, with columns added at the end.
`explorer-db schema TABLE` prints the same descriptions.

- Unknown is NULL.
- Each device trace counts time from its own zero, and ids repeat across traces. With several
  traces open, join and group by `trace_id`.
- The unit `fraction` runs from 0 to 1 and `percent` from 0 to 100. Go by the unit: most columns
  named `*_percent` are fractions.
- A device trace covers one logical core. Under LNC2 that is two physical cores, each with its own
  five engines and 16 DMA engines.
- HBM is device memory, SBUF a core's working memory and PSUM its matmul accumulator. A NEFF is a
  compiled graph and an NTFF a raw device trace. DGE makes DMA descriptors at run time.
- Fields that only Parquet exports have are described from the vendor's reference, and were not
  checked on real files."""

QUERIES_OPENING = """\
# Saved queries and macros

Run a saved query with `explorer-db run SOURCE QUERY --param NAME=VALUE`, or with
`profile.run(QUERY)` in Python. The [macros](#macros) work in any SQL that explorer-db runs.
Units are those of the [tables](tables.md)."""

RULES_OPENING = """\
# Rules

What the [report](../guide/report.md) checks. Set a threshold with `--param RULE.NAME=VALUE`."""


def tables_page() -> Iterator[str]:
    """Yield the blocks of the reference of tables and views."""
    tables = sorted(all_tables().values(), key=lambda table: list(KINDS).index(table.kind))
    by_kind = {title: [t for t in tables if t.kind == kind] for kind, title in KINDS.items()}
    yield TABLES_OPENING
    yield _grid(
        ("Kind", "Tables"),
        ((title, ", ".join(_link(t.name) for t in group)) for title, group in by_kind.items()),
    )
    for title, group in by_kind.items():
        yield f"## {title}"
        for table in group:
            yield f"### {table.name}"
            yield table.description
            yield _grid(
                ("Column", "Type", "Unit", "Meaning"),
                ((f"`{c.name}`", c.type, c.unit, c.description) for c in table.columns),
            )


def queries_page() -> Iterator[str]:
    """Yield the blocks of the reference of saved queries and public macros."""
    # Not load_queries(), which would add the queries of whoever runs this.
    files = sorted(
        path for path in QUERIES.glob("*/*.sql") if path.parent.name not in (MACROS.name, RULES)
    )
    queries = [read_query(path, path.parent.name) for path in files]
    yield QUERIES_OPENING
    yield _grid(
        ("Query", "Subject", "Question"), ((_link(q.name), q.subject, q.question) for q in queries)
    )
    yield "## Queries"
    for query in queries:
        yield from _query(query)
    yield "## Macros"
    for macro in sorted(all_macros(), key=lambda macro: macro.name):
        if not macro.name.startswith("_"):
            yield from (f"### {macro.name}", f"`{_signature(macro)}`", macro.description)


def rules_page() -> Iterator[str]:
    """Yield the blocks of the reference of the report's rules."""
    rules = [read_rule([(path, RULES)]) for path in sorted((QUERIES / RULES).glob("*.sql"))]
    yield RULES_OPENING
    yield _grid(
        ("Rule", "Traces", "Question"),
        ((_link(rule.name), ", ".join(rule.kinds), rule.question) for rule in rules),
    )
    for rule in rules:
        yield from (f"## {rule.name}", rule.question, rule.definition.notes)
        if rule.query:
            yield f"The evidence is in {_link(rule.query, 'queries.md')}."
        yield _parameters(rule.parameters)


PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "tables.md": tables_page,
    "queries.md": queries_page,
    "rules.md": rules_page,
}


def render(page: str) -> str:
    """Return the text that a generated page should have."""
    notice = "<!-- Written by docs/generate.py. Edit the SQL files and run it again. -->"
    return "\n\n".join([notice, *filter(None, PAGES[page]())]) + "\n"


def _query(query: SavedQuery) -> Iterator[str]:
    yield from (f"### {query.name}", query.question, query.notes)
    if query.needs:
        yield f"Reads {', '.join(_link(name, 'tables.md') for name in query.needs)}."
    yield _parameters(query.parameters)
    yield _grid(
        ("Column", "Unit", "Meaning"),
        ((f"`{c.name}`", c.unit, c.description) for c in query.columns),
    )


def _parameters(parameters: Sequence[Parameter]) -> str:
    rows = [(f"`{p.name}`", p.type, _default(p), p.unit, p.description) for p in parameters]
    return _grid(("Parameter", "Type", "Default", "Unit", "Meaning"), rows) if rows else ""


def _default(parameter: Parameter) -> str:
    if parameter.required:
        return "required"
    return "NULL" if parameter.default is None else f"`{parameter.default}`"


def _signature(macro: Macro) -> str:
    head = re.split(r"(?<=\))\s+AS\b", macro.sql, maxsplit=1)[0]
    return re.sub(r"(?<=\() | (?=\))", "", " ".join(head.split("MACRO", 1)[1].split()))


def _link(heading: str, page: str = "") -> str:
    return f"[{heading}]({page}#{heading.lower()})"


def _grid(headings: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([(cell or "").replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    for name in PAGES:
        (REFERENCE / name).write_text(render(name), encoding="utf-8", newline="\n")
