"""Finds a system trace's executions, and the runtime call that submitted each."""

from collections.abc import Sequence

import duckdb

from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace
from explorer_db.ingestion.span_sql import PROCESS_KEY, only, spans_of

_SUBMITS = "('nrt_execute', 'nrt_model_submit', 'nrta_execute_schedule')"
_CORE = "hash(trace_id, instance_id, process_id, nc_idx)"

_RUNS = f"""
    CREATE TEMP VIEW _runs AS
    SELECT *, {PROCESS_KEY} AS place, {_CORE} AS core,
        CASE WHEN exec_id IS NULL THEN flow_id[1] END AS flow
    FROM {{spans}} WHERE name = 'nc_exec_running'
"""
_KEY = "trace_id, instance_id, process_id, nc_idx, place, core, exec_id, model_id, flow"
# The union of two intervals is their sum or their extent, whichever is less.
_MERGED = f"""
    {_KEY}, min(id) AS id, count(*) AS members, min(pcore_idx) < max(pcore_idx) AS is_pair,
    CASE WHEN count(start_ts) = members THEN min(start_ts) END AS first_ts,
    CASE WHEN count(end_ts) = members THEN max(end_ts) END AS last_ts,
    CASE WHEN last_ts - first_ts IS NOT NULL
        THEN least(last_ts - first_ts, sum(end_ts - start_ts))::BIGINT END AS duration_ns,
    min(sequence_id) AS sequence_id, any_value(flow_id) AS flow_id
"""
_IS_ONE = "(members = 1 OR members = 2 AND coalesce(is_pair AND exec_id IS NOT NULL, false))"
# Where exec_id is absent or comes again, rows are one execution if they overlap, unless they are
# on the same physical core. This sorts, so it is kept for the rows that need it.
_GROUPS = f"""
    CREATE TEMP TABLE _groups AS SELECT {_MERGED} FROM _runs GROUP BY {_KEY}
"""
_SPLIT_AMBIGUOUS = f"""
    INSERT INTO _groups
    WITH edges AS (
        SELECT *, coalesce(start_ts >= max(end_ts) OVER (
            PARTITION BY {_KEY} ORDER BY start_ts, id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ), true) OR start_ts IS NULL AS opens
        FROM _runs SEMI JOIN _ambiguous ON hash(core, exec_id, model_id, flow) = group_key
    ),
    islands AS (
        SELECT *, sum(opens::INTEGER) OVER (PARTITION BY {_KEY} ORDER BY start_ts, id) AS island
        FROM edges
    ),
    turns AS (
        SELECT *, CASE WHEN pcore_idx IS NOT NULL THEN row_number() OVER (
            PARTITION BY {_KEY}, island, pcore_idx ORDER BY start_ts, id
        ) END AS turn
        FROM islands
    )
    SELECT {_MERGED} FROM turns GROUP BY {_KEY}, island, turn
"""
_AMBIGUOUS = f"""
    CREATE TEMP TABLE _ambiguous AS
    SELECT hash(core, exec_id, model_id, flow) AS group_key FROM _groups WHERE NOT {_IS_ONE};
    DELETE FROM _groups WHERE NOT {_IS_ONE}
"""

# nrt_execute holds nrt_model_submit, which holds kbl_exec_pre. The outermost is the submit call.
_CALLS = f"""
    CREATE TEMP TABLE _calls AS
    WITH calls AS MATERIALIZED (
        SELECT trace_id, id, parent_id, start_ts, exec_id, model_id, sequence_id, flow_id,
            {PROCESS_KEY} AS place, {_CORE} AS core, name IN {_SUBMITS} AS submits
        FROM {{spans}}
        WHERE (submits OR name IN ('kbl_exec_pre', 'kmgr_exec_core'))
            AND trace_event_source IS DISTINCT FROM 'framework'
    ),
    outer_calls AS MATERIALIZED (
        SELECT calls.trace_id, calls.id,
            CASE WHEN above.submits THEN above.id WHEN calls.submits THEN calls.id END AS submit_id,
            CASE WHEN above.submits THEN above.start_ts ELSE calls.start_ts END AS submit_ts
        FROM calls LEFT JOIN calls AS above
            ON above.trace_id = calls.trace_id AND above.id = calls.parent_id
        WHERE submit_id IS NOT NULL
    )
    SELECT calls.* EXCLUDE (parent_id, start_ts, submits), submit_id, submit_ts
    FROM calls JOIN outer_calls ON outer_calls.trace_id = calls.trace_id
        AND outer_calls.id = CASE WHEN submits THEN calls.id ELSE parent_id END
"""
_SAME_MODEL = "coalesce(run.model_id = call.model_id, true)"
# A request's number may be on any of the events that name its execution, such as the wait.
_NUMBERED = f"""
    UPDATE _groups AS run SET sequence_id = known.sequence_id FROM (
        SELECT run.trace_id, run.id, {only("call.sequence_id")} AS sequence_id
        FROM _groups AS run JOIN (
            SELECT {_CORE} AS core, exec_id, model_id, sequence_id FROM {{spans}}
            WHERE sequence_id IS NOT NULL
        ) AS call ON run.core = call.core AND run.exec_id = call.exec_id AND {_SAME_MODEL}
        GROUP BY run.trace_id, run.id
    ) AS known
    WHERE run.sequence_id IS NULL AND run.trace_id = known.trace_id AND run.id = known.id
"""

_OPEN = "(FROM _groups ANTI JOIN _submitted USING (trace_id, id))"
_FLOWS = "(SELECT * REPLACE (unnest(flow_id) AS flow_id) FROM {})"
_NTH = """(
    SELECT *, count(*) OVER same AS total, row_number() OVER (same ORDER BY {}, id) AS nth
    FROM {} WINDOW same AS (PARTITION BY core, model_id)
)"""
# The joins from an execution to its call, most reliable first. An asynchronous request is scheduled
# on one thread and prepared on another, so its number leads further back than the nesting does.
_JOINS = (
    f"{_OPEN} AS run JOIN _calls AS call USING (place, sequence_id)",
    f"{_OPEN} AS run JOIN _calls AS call USING (core, exec_id)",
    f"""{_FLOWS.format(_OPEN)} AS run JOIN {_FLOWS.format("_calls")} AS call
        USING (place, flow_id)""",
)
# Order is the last resort: no event may be lost, and every call must precede its execution.
_BY_ORDER = f"""(
    WITH unlinked AS (
        FROM _groups ANTI JOIN (FROM _groups SEMI JOIN _submitted USING (trace_id, id))
        USING (core, model_id) WHERE trace_id NOT IN (SELECT unnest($lossy))
    )
    SELECT run.trace_id, run.id, submit_id, submit_ts, call.sequence_id, call.model_id
    FROM {_NTH.format("first_ts", "unlinked")} AS run
    JOIN {_NTH.format("submit_ts", "(FROM _calls WHERE id = submit_id)")} AS call
        USING (core, model_id, total, nth)
    QUALIFY bool_and(coalesce(
        submit_ts <= last_ts AND coalesce(run.sequence_id = call.sequence_id, true)
            AND coalesce(run.exec_id = call.exec_id, true), false
    )) OVER (PARTITION BY core, model_id)
)"""
_SUBMITTED = """
    CREATE TEMP TABLE _submitted (
        trace_id INTEGER, id BIGINT, submit_id BIGINT, submit_ts BIGINT,
        sequence_id VARCHAR, model_id VARCHAR
    )
"""

# A model's name is parsed from the attributes of one of its events, not of each.
_EXECUTIONS = f"""
    CREATE TEMP TABLE _executions AS
    WITH names AS (
        SELECT {PROCESS_KEY} AS place, model_id,
            TRY(extra_attributes_json ->> 'model_name') AS model_name
        FROM {SPANS} SEMI JOIN (
            SELECT trace_id, min(id) AS id FROM _groups GROUP BY trace_id, place, model_id UNION
            SELECT trace_id, min(id) FROM _calls GROUP BY trace_id, place, model_id
        ) USING (trace_id, id)
    ),
    linked AS (
        SELECT trace_id, id, instance_id, process_id, nc_idx, exec_id, place, core,
            first_ts AS start_ts, last_ts AS end_ts, duration_ns, submit_id, submit_ts,
            coalesce(run.model_id, call.model_id) AS model_id,
            coalesce(run.sequence_id, call.sequence_id) AS sequence_id, flow_id
        FROM _groups AS run LEFT JOIN _submitted AS call USING (trace_id, id)
    )
    FROM linked LEFT JOIN (
        SELECT place, model_id, {only("model_name")} AS model_name FROM names
        GROUP BY place, model_id
    ) USING (place, model_id)
"""
_CALL_NUMBERS = f"""
    UPDATE _submitted AS run SET sequence_id = known.sequence_id FROM (
        SELECT trace_id, submit_id, {only("sequence_id")} AS sequence_id FROM _calls
        WHERE sequence_id IS NOT NULL GROUP BY trace_id, submit_id
    ) AS known WHERE run.trace_id = known.trace_id AND run.submit_id = known.submit_id
"""


def find(connection: duckdb.DuckDBPyConnection, systems: Sequence[LoadedTrace]) -> bool:
    """Make the temporary tables `_executions` and `_calls`, if there is any execution."""
    spans = spans_of(systems)
    connection.execute(_RUNS.format(spans=spans))
    if not _count(connection, _GROUPS):
        return False
    if _count(connection, _AMBIGUOUS):
        connection.execute(_SPLIT_AMBIGUOUS)
    connection.execute(_CALLS.format(spans=spans))
    is_numbered = _count(connection, f"SELECT count(sequence_id) FROM {spans}")
    if is_numbered:
        connection.execute(_NUMBERED.format(spans=spans))
    connection.execute(_SUBMITTED)
    unlinked = _count(connection, "SELECT count(*) FROM _groups")
    for join in _JOINS[0 if is_numbered else 1 :]:
        unlinked -= _count(connection, _submitted(join)) if unlinked else 0
    if unlinked:
        lossy = [0, *(trace.id for trace in systems if trace.info.is_sampled)]
        connection.execute(f"INSERT INTO _submitted {_BY_ORDER.replace('$lossy', str(lossy))}")
    if is_numbered:
        connection.execute(_CALL_NUMBERS)
    connection.execute(_EXECUTIONS)
    return True


def _submitted(join: str) -> str:
    """Link the executions for which a join leads to just one call that did not come after them."""
    return f"""
        INSERT INTO _submitted BY NAME
        SELECT run.trace_id, run.id, min(submit_id) AS submit_id, min(submit_ts) AS submit_ts,
            min(call.model_id) AS model_id
        FROM {join} WHERE {_SAME_MODEL} AND coalesce(submit_ts <= last_ts, true)
        GROUP BY run.trace_id, run.id HAVING min(call.submit_id) = max(call.submit_id)
    """


def _count(connection: duckdb.DuckDBPyConnection, statement: str) -> int:
    """Return the count that a statement selects, or the number of rows that it changes."""
    [(count,)] = connection.execute(statement).fetchall()
    return int(count)
