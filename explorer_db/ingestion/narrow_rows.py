"""Writes and deletes the narrow rows of the profile that is being written."""

from collections.abc import Callable, Collection

import duckdb

from explorer_db.common.cancellation import fetch_all
from explorer_db.definitions.narrow import KEY, NARROW_TABLES
from explorer_db.definitions.views import table_definition
from explorer_db.ingestion.inserter import Inserter
from explorer_db.ingestion.loaded_trace import ALIAS, LoadedTrace
from explorer_db.readers.base import Batch


def insert_narrow(
    writer: duckdb.DuckDBPyConnection,
    trace: LoadedTrace,
    batch: Batch,
    keep: Callable[[Collection[str]], str | None],
) -> int:
    """Store a batch that has shared rows. Return how many of its events `keep` let through."""
    narrow = NARROW_TABLES[batch.table]
    if narrow.name not in trace.narrow:
        for name, types in narrow.stored_types.items():
            writer.execute(table_definition(f"IF NOT EXISTS {ALIAS}.{name}", types))
        query = f"SELECT coalesce(max({KEY}) + 1, 0) FROM {ALIAS}.{narrow.shared}"
        [(trace.narrow[narrow.name],)] = writer.execute(query).fetchall()
    columns = f"* REPLACE ({KEY} + {trace.narrow[narrow.name]} AS {KEY})"
    if batch.shared:
        Inserter(writer, narrow.shared, trace.id, lambda _: None, columns).in_order(batch.shared)
    return Inserter(writer, narrow.events, None, keep, columns).in_order(batch.rows)


def delete_narrow(writer: duckdb.DuckDBPyConnection, trace: LoadedTrace) -> None:
    """Delete a trace's events and shared rows."""
    for narrow in map(NARROW_TABLES.__getitem__, trace.narrow):
        own = f"FROM {ALIAS}.{narrow.shared} WHERE trace_id = {trace.id}"
        fetch_all(
            writer, f"DELETE FROM {ALIAS}.{narrow.events} WHERE {KEY} IN (SELECT {KEY} {own})"
        )
        fetch_all(writer, f"DELETE {own}")
