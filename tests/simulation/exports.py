"""Writes a simulated workload in each of the formats that the vendor's tools export."""

import json
from pathlib import Path
from typing import Any

from explorer_db.common.sql import identifier, literal
from explorer_db.definitions.tables import all_tables
from explorer_db.synth.workload import Workload
from explorer_db.writers.vendor import json as vendor_json
from explorer_db.writers.vendor import parquet
from tests.simulation.device_rows import device_rows
from tests.simulation.stage import staged
from tests.simulation.system_rows import DEVICE_PROFILE, system_rows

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
            parquet.write_parquet(connection, folder / name, rows_per_file=rows_per_file)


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
