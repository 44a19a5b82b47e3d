"""Finds the kernel's window from rows of Instruction, where no decoder gave it."""

from collections.abc import Sequence

import duckdb

from explorer_db.definitions.views import Views
from explorer_db.ingestion.loaded_trace import ALIAS, LoadedTrace, loaded_views

_COMPILED = "compiler_pc IS NOT NULL"
_BUCKET_BITS = 16


def write_kernel_windows(
    connection: duckdb.DuckDBPyConnection, views: Views, traces: Sequence[LoadedTrace]
) -> None:
    """Fill in the windows of exports that have all their instructions."""
    exports = [
        trace
        for trace in traces
        if "Instruction" in trace.tables and not (trace.traits.is_native or trace.info.is_sampled)
    ]
    if not exports:
        return
    views.expose(["Instruction", "ExecutionInfo"])
    ids = f"SELECT unnest({[trace.id for trace in exports]}) AS trace_id"
    is_compiled = f"coalesce(NOT is_runtime, {_COMPILED})"
    ran = "(FROM Instruction WHERE sub_row IS DISTINCT FROM 1)"
    windows = _windows("ExecutionInfo", ran, ids, is_compiled)
    connection.execute(f"CREATE TEMP TABLE kernel_windows AS {windows}")
    found = {id for (id,) in connection.execute("SELECT trace_id FROM kernel_windows").fetchall()}
    for trace in (trace for trace in exports if trace.id in found):
        trace.store_linked(connection, "ExecutionInfo")
        trace.tables.add("ExecutionInfo")
    connection.execute(
        f"""MERGE INTO {ALIAS}.ExecutionInfo AS run USING kernel_windows AS found
        ON run.trace_id = found.trace_id AND coalesce(run.execution_index, 0) = found.nth
        WHEN MATCHED AND kernel_start_ts IS NULL
            THEN UPDATE SET kernel_start_ts = first_ts, kernel_end_ts = last_ts
        WHEN NOT MATCHED THEN INSERT (trace_id, execution_index, kernel_start_ts, kernel_end_ts)
            VALUES (found.trace_id, nth, first_ts, last_ts);
        DROP TABLE kernel_windows"""
    )
    loaded_views(connection, traces).expose(["ExecutionInfo"])  # Without the links just copied.


def with_kernel_windows(runs: str, instructions: str, schema: str) -> str:
    """Return the rows `runs` of ExecutionInfo, of a file that was stored without the windows."""
    unlinked = f"SELECT trace_id FROM {schema}.IngestIssue WHERE code = 'neff_program_unlinked'"
    ids = f"""SELECT trace_id FROM {schema}.Trace ANTI JOIN ({unlinked}) USING (trace_id)
        WHERE is_sampled IS NOT TRUE"""
    sub_row = "TRY(extra_attributes_json ->> 'sub_row')"
    ran = f"(FROM {instructions} WHERE {sub_row} IS DISTINCT FROM '1')"
    windows = _windows(f"{schema}.ExecutionInfo", ran, ids, _COMPILED)
    return f"""(SELECT * EXCLUDE (nth, first_ts, last_ts) REPLACE (
        coalesce(execution_index, nth) AS execution_index,
        first_ts AS kernel_start_ts, last_ts AS kernel_end_ts
    ) FROM (SELECT *, execution_index AS nth FROM {runs})
    FULL JOIN ({windows}) USING (trace_id, nth))"""


def _windows(runs: str, instructions: str, ids: str, is_compiled: str) -> str:
    """Return a query for `first_ts` and `last_ts` of the `nth` execution of each trace in `ids`.

    Instructions are summed in buckets of time first, except near the start of an execution, so that
    few are sorted. A trace that does not time its executions has a window if its programs ran once.
    One with no instruction of the runtime's does not tell them apart.
    """
    return f"""WITH timed AS (FROM {runs} WHERE execution_end_ts > execution_start_ts),
    buckets AS (
        SELECT trace_id, bool_or(NOT ({is_compiled})) AS has_runtime,
            min(start_ts) FILTER (is_kernel) AS first_ts, max(end_ts) FILTER (is_kernel) AS last_ts,
            list((engine, pcore_idx)) FILTER (compiler_pc = 0) AS entries
        FROM (
            SELECT *, {is_compiled} AND opcode <> 'SET_ORDERING_MODE' AS is_kernel,
                start_ts >> {_BUCKET_BITS} AS bucket
            FROM {instructions} SEMI JOIN ({ids}) USING (trace_id)
        )
        GROUP BY trace_id, bucket, if(
            bucket IN (SELECT execution_start_ts >> {_BUCKET_BITS} FROM timed), start_ts, NULL
        )
    ),
    usable AS (
        SELECT trace_id,
            len(flatten(list(entries))) = list_unique(flatten(list(entries))) AS ran_once
        FROM buckets GROUP BY trace_id HAVING bool_or(has_runtime)
    )
    SELECT buckets.trace_id, coalesce(execution_index, 0) AS nth,
        min(first_ts) AS first_ts, max(last_ts) AS last_ts
    FROM buckets JOIN usable USING (trace_id)
    ASOF LEFT JOIN timed ON buckets.trace_id = timed.trace_id AND first_ts >= execution_start_ts
    WHERE first_ts IS NOT NULL AND (
        execution_index IS NOT NULL OR ran_once AND buckets.trace_id NOT IN (
            SELECT trace_id FROM {runs}
            WHERE execution_index > 0 OR execution_end_ts > execution_start_ts
        )
    )
    GROUP BY ALL"""
