"""Shows the tables of any number of attached files as one set of views."""

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import duckdb

from explorer_db.definitions.tables import Table, all_tables
from explorer_db.sqltext import identifier, literal, words
from explorer_db.store.layout import Link, view_definition


@dataclass(frozen=True)
class Part:
    """An attached file. Its trace ids are shifted by `offset`; `kept` narrows it to some of them.

    `labels` is SQL for columns of Trace that depend on the selection.
    """

    alias: str
    columns: Mapping[str, Sequence[str]]
    links: Sequence[Link] = ()
    offset: int = 0
    kept: Sequence[int] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


class Views:
    """Makes each view when it is first needed, as hundreds of files make them slow to bind."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, parts: Sequence[Part]) -> None:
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


def rows_of(table: Table, parts: Sequence[Part]) -> str:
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


def _selects(table: Table, part: Part) -> Iterable[str]:
    if stored := part.columns.get(table.name):
        values = {name: f"NULL::{type}" for name, type in table.types.items()}
        values |= {name: identifier(name) for name in stored if name in values}
        values["trace_id"] = f"trace_id + {part.offset}" if part.offset else "trace_id"
        values |= {n: _pointer(values[n], part) for n in values if n.endswith("_trace_id")}
        if table.name == "Trace":
            values |= part.labels
        where = ""
        if part.kept is not None:
            where = f" WHERE trace_id IN ({', '.join(map(str, part.kept))})"
            where += " OR trace_id IS NULL" if table.name == "IngestIssue" else ""
        yield f"SELECT {_listed(values)} FROM {part.alias}.main.{table.name}{where}"
    for link in part.links:
        if link.table == table.name and (part.kept is None or link.trace_id in part.kept):
            rows = f"SELECT *, {link.trace_id + part.offset} AS trace_id FROM ({link.select})"
            typed = {name: f"{identifier(name)}::{type}" for name, type in table.types.items()}
            yield f"SELECT {_listed(typed)} FROM ({_nothing(table)} UNION ALL BY NAME {rows})"


def _pointer(column: str, part: Part) -> str:
    """Shift a column that names another trace. One that is not kept may have lent its id."""
    if part.kept is not None:
        column = f"CASE WHEN {column} IN ({', '.join(map(str, part.kept))}) THEN {column} END"
    return f"{column} + {part.offset}"


def _nothing(table: Table) -> str:
    return f"SELECT {_listed({n: f'NULL::{type}' for n, type in table.types.items()})} WHERE false"


def _listed(values: Mapping[str, str]) -> str:
    return ", ".join(f"{sql} AS {identifier(name)}" for name, sql in values.items())


def _balanced_union(selects: Sequence[str]) -> str:
    """A chain of a thousand unions would pass the parser's limit of depth."""
    if len(selects) <= 64:
        return " UNION ALL ".join(selects)
    half = len(selects) // 2
    return f"({_balanced_union(selects[:half])}) UNION ALL ({_balanced_union(selects[half:])})"
