"""Completes a profile once its rows are in: checks, correlation, roll-ups and its own tables."""

from collections.abc import Sequence

import duckdb

from explorer_db.common.issues import Issue
from explorer_db.ingestion import correlate, profile_tables
from explorer_db.ingestion.checks import check
from explorer_db.ingestion.kernel_windows import write_kernel_windows
from explorer_db.ingestion.loaded_trace import LoadedTrace, loaded_views
from explorer_db.ingestion.rollups import write_rollups
from explorer_db.ingestion.run import Options


def derive(
    connection: duckdb.DuckDBPyConnection,
    traces: Sequence[LoadedTrace],
    issues: Sequence[Issue],
    options: Options,
    postpone: bool,
) -> list[str]:
    """Write the derived tables. With `postpone`, return the roll-ups' names and skip them."""
    views = loaded_views(connection, traces)
    filled = {table for trace in traces for table in trace.tables}
    views.expose([*filled, *profile_tables.INPUTS, "IngestIssue"])
    _date_logs(traces, options.monitor_start_ns)
    check(connection, traces)
    write_kernel_windows(connection, views, traces)
    if any(trace.info.kind == "system" for trace in traces):
        views.expose(correlate.INPUTS)
    correlate.correlate(connection, traces)
    profile_tables.write_traces(connection, options.name, traces)
    postponed = write_rollups(connection, views, traces, options.filters, postpone)
    profile_tables.write_issues(connection, traces, issues)
    return postponed


def _date_logs(traces: Sequence[LoadedTrace], start_ns: int | None) -> None:
    """Give each monitor log, which holds no date, the start that the user gave."""
    for log in (trace for trace in traces if trace.info.kind == "monitor"):
        log.epoch_offset_ns = start_ns
        if start_ns is None:
            message = "Times count from the log's start. Ingest it with --monitor-start to date it."
            log.report(Issue("no_epoch", "info", message))
