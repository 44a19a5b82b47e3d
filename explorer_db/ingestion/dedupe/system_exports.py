"""Takes out of a vendor's export the events that the profile also has from their own file.

The file is the one that stays, as it says more: an export has no steps, flows or ranks.
`removal` has dealt with recordings that repeat another whole and to the nanosecond.
"""

from collections.abc import Sequence

import duckdb

from explorer_db.common.issues import Issue
from explorer_db.common.sql import literal
from explorer_db.ingestion.loaded_trace import ALIAS, SPANS, LoadedTrace
from explorer_db.ingestion.span_sql import UNIX_NS, spans_of, with_spans

_ROUNDING_NS = 1000
_SAMPLES = {
    "CpuUsage": "instance_id, cpu_id",
    "HostMemUsage": "instance_id",
    "SystemProfileHbmUsage": "device_idx, hbm_idx, total_bytes",
    "CounterSample": "track, name, value",
}

# An export that counts from 0 is shifted by as much as most names' first events are.
_SHIFT = f"""
    SELECT CASE WHEN min(own) >= {UNIX_NS} AND min(copy) < {UNIX_NS}
        THEN quantile_disc(own - copy, 0.5) ELSE 0 END
    FROM (SELECT name, thread_id, min(start_ts) AS own FROM _own GROUP BY ALL) AS originals
    JOIN (SELECT name, thread_id, min(start_ts) AS copy FROM _copies GROUP BY ALL) AS copies
        ON originals.name = copies.name AND coalesce(originals.thread_id = copies.thread_id, true)
    HAVING count(*) > 0
"""
# Two runs or ranks can agree on an event by chance, but not on nine in ten of a thread's.
_DUPLICATES = f"""
    CREATE OR REPLACE TEMP TABLE _duplicates AS
    WITH near AS (
        SELECT *, unnest([start_ts - {_ROUNDING_NS}, start_ts + {_ROUNDING_NS}])
            // {2 * _ROUNDING_NS} AS slot
        FROM _own
    ),
    matched AS (
        SELECT DISTINCT copy.id, true AS is_held FROM _copies AS copy JOIN near
            ON copy.name = near.name AND (copy.start_ts + {{shift}}) // {2 * _ROUNDING_NS} = slot
        WHERE abs(copy.start_ts + {{shift}} - near.start_ts) <= {_ROUNDING_NS}
            AND coalesce(abs(copy.duration_ns - near.duration_ns) <= {_ROUNDING_NS}, true)
            AND coalesce(copy.thread_id = near.thread_id, true)
            AND coalesce(copy.process_id IN (near.process_id, {{pid}}), true)
    )
    SELECT id FROM _copies LEFT JOIN matched USING (id)
    QUALIFY is_held AND avg(coalesce(is_held, false)::INTEGER) FILTER (is_held OR duration_ns > 0)
        OVER (
            PARTITION BY instance_id, process_id,
                CASE WHEN trace_event_source = 'framework' THEN thread_id END
        ) >= 0.9
"""


def remove(connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]) -> None:
    """Compare each export with each framework trace and raw system profile."""
    systems = with_spans(traces, "system")
    raw = [trace for trace in systems if trace.traits.is_native]
    for export in (trace for trace in systems if not trace.traits.is_native):
        for original in (*with_spans(traces, "framework"), *raw):
            _remove(connection, export, original)


def _remove(
    connection: duckdb.DuckDBPyConnection, export: LoadedTrace, original: LoadedTrace
) -> None:
    info = original.info
    host = "NULL" if info.instance_id is None else literal(info.instance_id)
    connection.execute(
        f"CREATE OR REPLACE TEMP VIEW _own AS FROM {spans_of([original])}; "
        f"CREATE OR REPLACE TEMP VIEW _copies AS FROM {spans_of([export])} "
        f"WHERE (trace_event_source = 'framework') = {info.kind == 'framework'} "
        f"AND coalesce(instance_id = {host}, true)"
    )
    for (shift,) in connection.execute(_SHIFT).fetchall():
        repeated = _DUPLICATES.format(shift=shift, pid=info.process_id or "NULL")
        [(count,)] = connection.execute(repeated).fetchall()
        if count:
            _delete(connection, export, original, shift)
            export.epoch_offset_ns = export.epoch_offset_ns or shift or None
            message = f"These events are in {info.path} too, and were loaded from there instead."
            export.report(Issue("same_events", "info", message, count))


def _delete(
    connection: duckdb.DuckDBPyConnection, export: LoadedTrace, original: LoadedTrace, shift: int
) -> None:
    own = f"trace_id = {export.id}"
    connection.execute(
        f"DELETE FROM {ALIAS}.{SPANS} WHERE {own} AND id IN (FROM _duplicates); "
        f"UPDATE {ALIAS}.{SPANS} SET parent_id = NULL "
        f"WHERE {own} AND parent_id IN (FROM _duplicates)"
    )
    for table in _SAMPLES.keys() & export.tables & original.tables:
        export.store_linked(connection, table)
        key = f'{_SAMPLES[table]}, "timestamp"'
        connection.execute(
            f"DELETE FROM {ALIAS}.{table} WHERE {own} "
            f"AND ({key} + {shift}) IN (SELECT ({key}) FROM {original.rows(table)})"
        )
