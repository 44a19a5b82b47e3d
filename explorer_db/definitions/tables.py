"""The tables and views, parsed from the commented SQL in `schemas/`.

A file holds one definition: comment lines that describe it, then a statement with one column a
line, as in `start_ts BIGINT, -- [ns] When it began.` A view's columns have the same form, with
the type inside the comment, and are followed by `) AS` and the query.

A vendor's table has a last comment line such as `-- @raw NEFF: What it was checked against.`,
which names the raw files that fill it.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from explorer_db.definitions.folders import SCHEMAS
from explorer_db.errors import NotFoundError, did_you_mean

_STATEMENT = re.compile(r"^CREATE (TABLE|VIEW) (\w+) \($", re.MULTILINE)
_RAW = re.compile(r"^-- @raw (NTFF|NEFF|system|snapshot|any|none): (.+)\n", re.MULTILINE)
_COLUMN = re.compile(
    r' +"?(?P<name>\w+)"?(?: +(?P<type>[A-Z]+(?:\[\])?))?,? +-- (?(type)|(?P<view_type>[A-Z]+) )'
    r"(?:\[(?P<unit>[^\]]+)\] )?(?P<description>.+)"
)


@dataclass(frozen=True)
class Column:
    """A column, with its DuckDB type. `unit` is None for names, identifiers and flags."""

    name: str
    type: str
    unit: str | None
    description: str


@dataclass(frozen=True)
class Table:
    """A table or view. `kind` is its folder in `schemas/`; `query` is set for a view.

    For a table of the vendor's, `raw_source` is the kind of raw file that fills it, or `none`, and
    `raw_check` says what that was checked against.
    """

    name: str
    kind: str
    description: str
    columns: tuple[Column, ...]
    query: str | None = None
    raw_source: str | None = None
    raw_check: str | None = None

    @cached_property
    def types(self) -> dict[str, str]:
        """The type of each column, by name, in order."""
        return {column.name: column.type for column in self.columns}


@cache
def all_tables() -> dict[str, Table]:
    """Return every table and view, by name."""
    parsed = (_parse(path) for path in SCHEMAS.glob("*/*.sql"))
    return {table.name: table for table in sorted(parsed, key=lambda table: table.name)}


def stored_tables() -> list[Table]:
    """Return the tables that hold rows, leaving out the views."""
    return [table for table in all_tables().values() if table.query is None]


def find_table(name: str) -> Table:
    """Return the table or view of that name, in any case."""
    for table in all_tables().values():
        if table.name.lower() == name.lower():
            return table
    raise NotFoundError(f"There is no table named {name}.{did_you_mean(name, all_tables())}")


def _parse(path: Path) -> Table:
    text = path.read_text(encoding="utf-8")
    statement = _STATEMENT.search(text)
    if statement is None:
        raise ValueError(f"{path}: no CREATE TABLE or CREATE VIEW line")
    body, _, rest = text[statement.end() + 1 :].partition("\n)")
    raw = _RAW.search(text)
    heading = _RAW.sub("", text[: statement.start()]).splitlines()
    return Table(
        name=statement[2],
        kind=path.parent.name,
        description=" ".join(line.removeprefix("--").strip() for line in heading).strip(),
        columns=tuple(_column(path, line) for line in body.splitlines()),
        query=rest.removeprefix(" AS").strip().rstrip(";") if statement[1] == "VIEW" else None,
        raw_source=raw[1] if raw else None,
        raw_check=raw[2] if raw else None,
    )


def _column(path: Path, line: str) -> Column:
    match = _COLUMN.fullmatch(line)
    if match is None:
        raise ValueError(f"{path}: not a commented column: {line!r}")
    return Column(
        match["name"], match["type"] or match["view_type"], match["unit"], match["description"]
    )
