"""Writes one trace as a folder of Parquet files, with the vendor's tables and columns."""

from itertools import groupby
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from explorer_db.definitions.tables import Table, stored_tables
from explorer_db.readers.conform import EXTRAS
from explorer_db.sqltext import identifier

_ROW_GROUP = 100_000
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
        if not count:
            continue
        rows = connection.sql(vendor_select(connection, table))
        if count <= rows_per_file:
            rows.to_parquet(str(folder / f"{table.name}.parquet"))
        else:
            _split(rows, folder / table.name, rows_per_file)


def _split(rows: duckdb.DuckDBPyRelation, stem: Path, rows_per_file: int) -> None:
    """Cut one pass over the rows into files. Separate scans need not agree on their order."""
    size = min(rows_per_file, _ROW_GROUP)
    reader = rows.to_arrow_reader(size)
    batches_per_file = rows_per_file // size
    for part, batches in groupby(enumerate(reader), lambda each: each[0] // batches_per_file):
        with pq.ParquetWriter(f"{stem}_{part}.parquet", reader.schema) as writer:
            for _, batch in batches:
                writer.write_batch(batch)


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
