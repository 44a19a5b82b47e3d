"""Makes a memory snapshot part of the system trace that it was recorded with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import duckdb

from explorer_db.ingestion.loaded_trace import ALIAS, SNAPSHOT_TABLES, SPANS, LoadedTrace


def merge_snapshots(
    connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]
) -> list[LoadedTrace]:
    """Return the traces that stay.

    A snapshot stays one of its own if it is damaged, is of another time, or shares its folder with
    another, whose tensors would be counted twice.
    """
    by_folder: dict[PurePosixPath, list[LoadedTrace]] = defaultdict(list)
    for trace in traces:
        if trace.tables and trace.tables.issubset(SNAPSHOT_TABLES) and not trace.links:
            by_folder[PurePosixPath(trace.info.path).parent].append(trace)
    merged = set()
    for system in traces:
        if not (system.traits.is_native and system.info.kind == "system"):
            continue
        match by_folder.get(PurePosixPath(system.info.path)):
            case [snapshot] if _belongs(connection, snapshot, system):
                _merge(connection, snapshot, system)
                merged.add(snapshot.id)
    return [trace for trace in traces if trace.id not in merged]


def _belongs(
    connection: duckdb.DuckDBPyConnection, snapshot: LoadedTrace, system: LoadedTrace
) -> bool:
    [(overlaps,)] = connection.execute(f"""
        SELECT min(alloc_ts) <= (SELECT max(end_ts) // 1000 FROM {system.rows(SPANS)})
            AND max(free_ts) >= (SELECT min(start_ts) // 1000 FROM {system.rows(SPANS)})
        FROM {snapshot.rows("SnapshotAllocation")}
    """).fetchall()
    return bool(overlaps) and not any(issue.is_loss for issue in snapshot.issues)


def _merge(
    connection: duckdb.DuckDBPyConnection, snapshot: LoadedTrace, system: LoadedTrace
) -> None:
    for table in snapshot.tables:
        connection.execute(
            f"UPDATE {ALIAS}.{table} SET trace_id = {system.id} WHERE trace_id = {snapshot.id}"
        )
    system.tables |= snapshot.tables
    if system.info.rank is None:
        system.info = replace(system.info, rank=snapshot.info.rank)
    for issue, count in snapshot.issues.items():
        if issue not in system.issues:
            system.report(replace(issue, count=count, path=snapshot.info.path))
