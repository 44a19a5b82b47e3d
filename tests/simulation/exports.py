"""Writes a simulated workload in each of the formats that the vendor's tools export."""

import json
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq

from explorer_db.common.sql import identifier, literal
from explorer_db.definitions.tables import all_tables, stored_tables
from explorer_db.synth.workload import Workload
from explorer_db.writers.vendor import json as vendor_json
from explorer_db.writers.vendor import parquet
from explorer_db.writers.vendor.contents import OWN_TABLES
from tests.simulation.device_rows import device_rows
from tests.simulation.stage import staged
from tests.simulation.system_rows import DEVICE_PROFILE, system_rows

_ROW_GROUP = 100_000
_PROFILE_KEY = "n_synthetic"
_CSV_TRACKS = {
    "Instruction": "timeline_track",
    "DmaPacket": "queue_name",
    "DmaPacketAggregated": "queue_name",
    "SemaphoreUpdate": "'Semaphore ' || id",
}


def write_device_json(workload: Workload, path: Path) -> None:
    """Write the device trace of all the executions."""
    with staged(device_rows(workload), path) as connection:
        vendor_json.write_device_json(connection, path)


def write_system_json(workload: Workload, path: Path) -> None:
    """Write the system trace."""
    with staged(system_rows(workload), path) as connection:
        vendor_json.write_system_json(connection, path)


def write_parquet(workload: Workload, folder: Path, *, rows_per_file: int = 1_000_000) -> None:
    """Write the system trace and the device trace, in a subfolder each."""
    for name, rows in (("system_profile", system_rows), (DEVICE_PROFILE, device_rows)):
        with staged(rows(workload), folder / name) as connection:
            _write_tables(connection, folder / name, rows_per_file)


def write_csv(workload: Workload, folder: Path) -> None:
    """Write the device timeline, a file for each table, with the track as the first column.

    The format has no place for metadata, so only the source lines say that it is synthetic.
    """
    with staged(device_rows(workload), folder / "staging") as connection:
        for name, track in _CSV_TRACKS.items():
            rows = parquet.vendor_select(connection, all_tables()[name])
            connection.execute(
                f"COPY (SELECT {track} AS timeline_track, "
                f"COLUMNS(lambda name: name != 'timeline_track') FROM ({rows}) {identifier(name)}) "
                f"TO {literal(str(folder / f'{name}.csv'))} (FORMAT csv, HEADER)"
            )


def write_summary_json(workload: Workload, path: Path) -> None:
    """Write what `--output-format summary-json` prints."""
    path.write_text(json.dumps({_PROFILE_KEY: _summary(workload, path)}) + "\n", encoding="utf-8")


def write_summary_text(workload: Workload, path: Path) -> None:
    """Write what `--output-format summary-text` prints."""
    lines = [
        f"    {name:<50} {value if isinstance(value, str) else json.dumps(value)}\n"
        for name, value in _summary(workload, path).items()
    ]
    path.write_text(f"{_PROFILE_KEY}\n{''.join(lines)}", encoding="utf-8")


def _summary(workload: Workload, beside: Path) -> dict[str, Any]:
    wanted = ("Summary", "ThrottleSummary", "Metadata")
    rows = (batch for batch in device_rows(workload) if batch.table in wanted)
    with staged(rows, beside) as connection:
        return vendor_json.summary_record(connection) | {"is_simulation": True}


def _write_tables(connection: duckdb.DuckDBPyConnection, folder: Path, rows_per_file: int) -> None:
    """Write each table that has rows, as `<Table>.parquet` or as `<Table>_0.parquet` and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for table in stored_tables():
        if table.name in OWN_TABLES:
            continue
        [(count,)] = connection.execute(f"SELECT count(*) FROM {identifier(table.name)}").fetchall()
        if not count:
            continue
        rows = connection.sql(parquet.vendor_select(connection, table))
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
