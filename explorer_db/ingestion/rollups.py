"""Completes a profile once its recordings are in: roll-ups, and the tables about the profile."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import duckdb

from explorer_db.common.issues import Issue
from explorer_db.common.names import short_names
from explorer_db.common.sql import words
from explorer_db.definitions.macros import macros_for
from explorer_db.ingestion.checks import check
from explorer_db.ingestion.correlate import INPUTS, join
from explorer_db.ingestion.loaded_trace import ALIAS, LoadedTrace
from explorer_db.readers.filters import NO_FILTERS, Filters
from explorer_db.store.layout import current_columns
from explorer_db.store.views import Views, ViewSource, given_rows

_ROLLUPS = (
    ("ActiveTime", "_active_time", {"Instruction"}),
    ("DmaActiveTime", "_dma_active_time", {"DmaPacket"}),
    ("OpcodeSummary", "_opcode_summary", {"Instruction"}),
    ("EngineSummary", "_engine_summary", {"Instruction"}),
    ("Summary", "_summary", {"Instruction", "DmaPacket", "DmaPacketAggregated"}),
)
"""Each table, the macro that computes it for a trace without its own, and what that needs."""

_MANY_INSTRUCTIONS = 100_000
"""With fewer, `engines` is quick anyway, and its roll-up would only slow the ingest."""

_PLACED_BY = {
    "SystemProfileEvents": ("instance_id", "process_id"),
    "CpuUsage": ("instance_id",),
    "HostMemUsage": ("instance_id",),
}
_SYNTHETIC = """
    SELECT trace_id FROM Metadata WHERE is_simulation UNION
    SELECT trace_id FROM SystemProfileMetadata
    WHERE TRY(extra_attributes_json ->> 'is_simulation') = 'true'
"""


def derive(
    connection: duckdb.DuckDBPyConnection,
    profile: str,
    traces: Sequence[LoadedTrace],
    issues: Sequence[Issue],
    filters: Filters = NO_FILTERS,
    postpone: bool = False,
) -> list[str]:
    """Write Execution, Trace, the roll-ups that traces lack, and IngestIssue.

    With `postpone`, return the names of those roll-ups instead of computing them.
    """
    postponed = []
    links = [link for trace in traces for link in trace.links]
    views = Views(connection, [ViewSource(ALIAS, current_columns(), links)])
    filled = {table for trace in traces for table in trace.tables}
    views.expose([*filled, *words(_SYNTHETIC), "IngestIssue"])
    check(connection, traces)
    _place_by_rows(connection, traces)
    if any(trace.info.kind == "system" for trace in traces):
        views.expose(INPUTS)
    join(connection, traces)
    _insert(connection, "Trace", given_rows("Trace", _trace_rows(connection, profile, traces)))

    # Summary joins a dozen results of one row a trace. Any order will do, and the search is slow.
    connection.execute("SET approximate_join_order_threshold = 6")
    installed = set()
    for table, macro, inputs in _ROLLUPS:
        ids = [trace.id for trace in traces if table not in trace.tables and trace.tables & inputs]
        is_total = table in ("OpcodeSummary", "EngineSummary")
        if not filters.wants(table) or (is_total and filters.cuts("device")):
            continue
        if table == "Summary":
            ids = _whole_only(traces, ids)
        elif table == "DmaActiveTime":  # Files left in place should answer at once.
            ids = sorted({*ids} - {link.trace_id for link in links})
        elif table == "EngineSummary" and ids:
            ids = sorted({*ids} & _large_traces(connection))
        if ids and postpone:
            postponed.append(table)
            continue
        for needed in macros_for(macro) if ids else ():
            if needed not in installed:
                views.expose(needed.words)
                connection.execute(needed.sql)
                installed.add(needed)
        if ids:
            _insert(connection, table, f"FROM {macro}({ids})")

    reported = [asdict(issue) for issue in issues] + [
        asdict(replace(issue, count=count, path=issue.path or trace.info.path))
        | {"trace_id": trace.id}
        for trace in traces
        for issue, count in trace.issues.items()
    ]
    _insert(connection, "IngestIssue", given_rows("IngestIssue", reported))
    return postponed


def _large_traces(connection: duckdb.DuckDBPyConnection) -> set[int]:
    """Return the traces with many instructions, not counting files that are left in place."""
    query = f"SELECT trace_id FROM {ALIAS}.Instruction GROUP BY ALL HAVING count(*) >= ?"
    return {id for (id,) in connection.execute(query, [_MANY_INSTRUCTIONS]).fetchall()}


def _whole_only(traces: Sequence[LoadedTrace], ids: list[int]) -> list[int]:
    """Leave out traces that lack events: a row of Summary cannot say that it falls short."""
    partial = {trace.id: trace for trace in traces if trace.id in ids and trace.info.is_sampled}
    for trace in partial.values():
        message = "Events are missing, so Summary is empty. The query `summary` gives lower bounds."
        trace.report(Issue("no_summary", "info", message))
    return [id for id in ids if id not in partial]


def _trace_rows(
    connection: duckdb.DuckDBPyConnection, profile: str, traces: Sequence[LoadedTrace]
) -> list[dict[str, Any]]:
    synthetic = {id for (id,) in connection.execute(_SYNTHETIC).fetchall()}
    return [
        asdict(trace.info)
        | {"trace_id": trace.id, "profile": profile, "name": name, "format": trace.format}
        | {"is_synthetic": trace.id in synthetic, "epoch_offset_ns": trace.epoch_offset_ns}
        | {"is_filtered": trace.is_filtered, "exported_from": trace.info.exported_from or None}
        | {"kept_from_ts": trace.window[0], "kept_to_ts": trace.window[1]}
        for trace, name in zip(traces, short_names([t.info.name for t in traces]), strict=True)
    ]


def _place_by_rows(connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]) -> None:
    """Fill in the host and process that a trace's name does not tell, where its rows agree."""
    by_id = {trace.id: trace for trace in traces}
    for table, columns in _PLACED_BY.items():
        for column in columns if any(table in trace.tables for trace in traces) else ():
            agreed = connection.execute(
                f"SELECT trace_id, min({column}) FROM {table} "
                f"GROUP BY ALL HAVING min({column}) = max({column})"
            ).fetchall()
            for id, value in agreed:
                if getattr(by_id[id].info, column) is None:
                    by_id[id].info = replace(by_id[id].info, **{column: value})


def _insert(connection: duckdb.DuckDBPyConnection, table: str, select: str) -> None:
    connection.execute(f"INSERT INTO {ALIAS}.{table} BY NAME {select}")
