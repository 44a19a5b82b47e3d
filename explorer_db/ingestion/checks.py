"""Reports the rows that are stored as they came but would mislead."""

from collections.abc import Iterator, Sequence

import duckdb

from explorer_db.common.issues import Issue, Severity
from explorer_db.definitions.tables import all_tables
from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace
from explorer_db.ingestion.losses import INCOMPLETE, LOST_FILE, SAMPLED
from explorer_db.ingestion.time_origin import unix_origins

_Check = tuple[str, Severity, str, str]

_TIME_CHECKS: tuple[_Check, ...] = (
    ("no_start", "warning", "start_ts IS NULL", "Rows have no start, so time figures omit them."),
    (
        "no_duration",
        "info",
        "duration_ns IS NULL AND start_ts IS NOT NULL",
        "Rows have no duration, so they add nothing to time figures.",
    ),
    ("reversed", "warning", "duration_ns < 0", "Rows end before they start."),
)
_MARKED_DUPLICATE: _Check = (
    "marked_duplicate",
    "warning",
    "is_duplicate",
    "The export marks rows as duplicates (is_duplicate), so sums over them may be too large.",
)


def check(connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]) -> None:
    """Add an issue to each trace that has such rows, and an offset to one that counts from zero.

    The connection has a view of each table.
    """
    by_id = {trace.id: trace for trace in traces}
    for trace in traces:
        if "SystemProfileMetadata" in trace.tables and not trace.traits.is_native:
            query = unix_origins(trace.rows("SystemProfileMetadata"), trace.rows(SPANS))
            for _, origin_ns in connection.execute(query).fetchall():
                trace.epoch_offset_ns = origin_ns
    if any("Warning" in trace.tables for trace in traces):
        query = f"SELECT trace_id, message FROM Warning WHERE category = '{INCOMPLETE}'"
        for trace_id, message in connection.execute(query).fetchall():
            severity: Severity = "error" if message == LOST_FILE else "warning"
            issue = Issue("exported_loss", severity, message or "", loses_events=message == SAMPLED)
            by_id[trace_id].report(issue)
    # Narrow rows come from a decoder, which gives every span a start and an end in order.
    for table in sorted({table for trace in traces for table in trace.tables - trace.narrow}):
        for code, severity, condition, message in _checks_for(table):
            # One condition a query lets the files' statistics rule most blocks out.
            query = f"SELECT trace_id, count(*) FROM {table} WHERE {condition} GROUP BY ALL"
            for trace_id, count in connection.execute(query).fetchall():
                by_id[trace_id].report(Issue(code, severity, message, count, table))


def _checks_for(table: str) -> Iterator[_Check]:
    columns = all_tables()[table].types
    if "start_ts" in columns and "duration_ns" in columns:
        yield from _TIME_CHECKS
    if "is_duplicate" in columns:
        yield _MARKED_DUPLICATE
