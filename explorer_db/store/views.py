"""Shows the tables of any number of attached files as one set of views."""

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import duckdb

from explorer_db.common.sql import identifier, literal, words
from explorer_db.definitions.tables import Table, all_tables
from explorer_db.store.layout import Link, view_definition
from explorer_db.store.upgrade import stored_rows


@dataclass(frozen=True)
class ViewSource:
    """An attached file. `ids` gives its traces other ids; `kept` narrows it to some of them.

    `labels` is SQL for columns of Trace that depend on the selection. `issues` has more rows for
    IngestIssue, under the new ids.
    """

    alias: str
    columns: Mapping[str, Sequence[str]]
    links: Sequence[Link] = ()
    ids: Mapping[int, int] = field(default_factory=dict)
    kept: Sequence[int] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    issues: Sequence[Mapping[str, object]] = ()


class Views:
    """Makes each view when it is first needed, as hundreds of files make them slow to bind."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, parts: Sequence[ViewSource]) -> None:
        self._connection = connection
        self._parts = parts
        self._made: set[str] = set()
        self._lock = threading.Lock()

    def expose(self, names: Iterable[str] | None) -> None:
        """Make the views that have these names, in any case; None means all."""
        wanted = None if names is None else {name.lower() for name in names}
        with self._lock:
            tables = [table for table in _with_inputs(wanted) if table.name not in self._made]
            if tables:
                with self._connection.cursor() as cursor:
                    cursor.execute("; ".join(map(self._definition, tables)))
                self._made.update(table.name for table in tables)

    def _definition(self, table: Table) -> str:
        if table.query:
            return view_definition(table)
        # The schema is the same in every file, and is told once, as this release has it.
        rows = schema_fields() if table.name == "SchemaFields" else rows_of(table, self._parts)
        return f"CREATE OR REPLACE VIEW {table.name} AS {rows}"


def rows_of(table: Table, parts: Sequence[ViewSource]) -> str:
    """Return a query for a table's rows in all the parts."""
    selects = [select for part in parts for select in _selects(table, part)]
    return _balanced_union(selects) if selects else _nothing(table)


def schema_fields() -> str:
    """Return a query for the rows of SchemaFields."""
    rows = [
        {
            "table_name": table.name,
            "table_description": table.description,
            "field_name": column.name,
            "field_description": column.description,
            "field_type": column.type,
            "field_required": False,
            "field_unit": column.unit,
        }
        for table in all_tables().values()
        for column in table.columns
    ]
    return given_rows("SchemaFields", rows)


def given_rows(table: str, rows: Sequence[Mapping[str, object]]) -> str:
    """Return a query for a few rows. DuckDB parses JSON far faster than a VALUES list."""
    structure = literal(json.dumps([all_tables()[table].types]))
    return f"SELECT unnest(from_json({literal(json.dumps(rows))}, {structure}), recursive := true)"


def _with_inputs(wanted: set[str] | None) -> list[Table]:
    """Return the tables wanted and those that wanted views read, with the views last."""
    tables = sorted(all_tables().values(), key=lambda table: table.query is not None)
    if wanted is None:
        return tables
    for table in tables:
        if table.query and table.name.lower() in wanted:
            wanted = wanted | words(table.query)
    return [table for table in tables if table.name.lower() in wanted]


def _selects(table: Table, part: ViewSource) -> Iterable[str]:
    if part.columns.get(table.name):
        values = {name: identifier(name) for name in table.types}
        values["trace_id"] = _renumbered("trace_id", part)
        values |= {n: _pointer(values[n], part) for n in values if n.endswith("_trace_id")}
        if table.name == "Trace":
            values |= part.labels
        where = ""
        if part.kept is not None:
            where = f" WHERE trace_id IN ({_kept(part)})"
            where += " OR trace_id IS NULL" if table.name == "IngestIssue" else ""
        yield f"SELECT {_listed(values)} FROM {stored_rows(table, part.alias, part.columns)}{where}"
    if table.name == "IngestIssue" and part.issues:
        yield given_rows(table.name, part.issues)
    for link in part.links:
        if link.table == table.name and (part.kept is None or link.trace_id in part.kept):
            id = part.ids.get(link.trace_id, link.trace_id)
            rows = f"SELECT *, {id} AS trace_id FROM ({link.select})"
            typed = {name: f"{identifier(name)}::{type}" for name, type in table.types.items()}
            yield f"SELECT {_listed(typed)} FROM ({_nothing(table)} UNION ALL BY NAME {rows})"


def _kept(part: ViewSource) -> str:
    return ", ".join(map(str, part.kept or ())) or "NULL"


def _pointer(column: str, part: ViewSource) -> str:
    """Shift a column that names another trace. One that is not kept may have lent its id."""
    if part.kept is not None:
        column = f"CASE WHEN {column} IN ({_kept(part)}) THEN {column} END"
    return _renumbered(column, part)


def _renumbered(column: str, part: ViewSource) -> str:
    """Ids that follow each other share a shift. With only one, DuckDB can still skip blocks."""
    runs = groupby(sorted(part.ids.items()), lambda pair: pair[1] - pair[0])
    ends = [(max(run)[0], shift) for shift, run in runs]
    if len(ends) > 1:
        cases = " ".join(f"WHEN {column} <= {end} THEN {shift}" for end, shift in ends[:-1])
        return f"{column} + CASE {cases} ELSE {ends[-1][1]} END"
    return f"{column} + {ends[0][1]}" if ends and ends[0][1] else column


def _nothing(table: Table) -> str:
    return f"SELECT {_listed({n: f'NULL::{type}' for n, type in table.types.items()})} WHERE false"


def _listed(values: Mapping[str, str]) -> str:
    """An alias that changes nothing is left out, as every query would pay to bind it."""
    pairs = ((identifier(name), sql) for name, sql in values.items())
    return ", ".join(name if sql == name else f"{sql} AS {name}" for name, sql in pairs)


def _balanced_union(selects: Sequence[str]) -> str:
    """A chain of a thousand unions would pass the parser's limit of depth."""
    if len(selects) <= 64:
        return " UNION ALL ".join(selects)
    half = len(selects) // 2
    return f"({_balanced_union(selects[:half])}) UNION ALL ({_balanced_union(selects[half:])})"
