"""Writes one trace as a folder of Parquet files, with the vendor's tables and columns."""

from pathlib import Path

import duckdb

from explorer_db.definitions.tables import Table, stored_tables
from explorer_db.readers.conform import EXTRAS
from explorer_db.sqltext import identifier, literal

_OWN_TABLES = ("Trace", "IngestIssue", "ExtraRecord")
_DMA_COLUMNS = {"timeline_track", "is_cc_dma", "is_duplicate"}
_OWN_COLUMNS = {
    "ActiveTime": {"is_derived"},
    "DmaPacket": _DMA_COLUMNS | {"op", "source", "dest", "semaphore_id", "block_id"},
    "DmaPacketAggregated": _DMA_COLUMNS | {"engine_idx", "crc"},
    "Summary": {"is_derived"},
    "SystemProfileEvents": {"category", "parent_id", "depth", "self_ns", "model_id", "exec_id"},
    "ThrottleSummary": {"avg_util_limit_percent"},
}
# The vendor has no columns for these two, and keeps them among an event's attributes.
_EVENT_ATTRIBUTES = f"""nullif(json_merge_patch(
    coalesce({EXTRAS}, '{{}}'),
    json_merge_patch('{{}}', json_object('model_id', model_id, 'exec_id', exec_id))
)::VARCHAR, '{{}}')"""


def write_parquet(
    connection: duckdb.DuckDBPyConnection, folder: Path, *, rows_per_file: int = 20_000_000
) -> None:
    """Write each table that has rows, as `<Table>.parquet` or as `<Table>_0.parquet` and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for table in stored_tables():
        if table.name in _OWN_TABLES:
            continue
        [(count,)] = connection.execute(f"SELECT count(*) FROM {identifier(table.name)}").fetchall()
        for part, first in enumerate(range(0, count, rows_per_file)):
            select, name = vendor_select(connection, table), table.name
            if count > rows_per_file:
                select, name = f"{select} LIMIT {rows_per_file} OFFSET {first}", f"{name}_{part}"
            path = literal(str(folder / f"{name}.parquet"))
            connection.execute(f"COPY ({select}) TO {path} (FORMAT parquet)")


def vendor_select(connection: duckdb.DuckDBPyConnection, table: Table) -> str:
    """Return a SELECT of the vendor's columns, and of the extra attributes if a row has any."""
    name = identifier(table.name)
    left_out = {"trace_id", EXTRAS, *_OWN_COLUMNS.get(table.name, ())}
    columns = [identifier(column) for column in table.types if column not in left_out]
    if table.name == "SystemProfileEvents":
        columns.append(f"{_EVENT_ATTRIBUTES} AS {EXTRAS}")
    elif connection.execute(f"SELECT 1 FROM {name} WHERE {EXTRAS} IS NOT NULL LIMIT 1").fetchall():
        columns.append(EXTRAS)
    return f"SELECT {', '.join(columns)} FROM {name}"
