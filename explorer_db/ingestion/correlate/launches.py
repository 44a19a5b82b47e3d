"""Links executions to the framework's launches and operators."""

from collections.abc import Sequence

import duckdb

from explorer_db.ingestion.correlate.processes import Owner
from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace
from explorer_db.ingestion.span_sql import UNIX_NS, only, spans_of

_CLOCK_ERROR_NS = 1_000_000

# An export's own framework rows are of the process that they name, or of its only one.
_SPANS = f"""
    CREATE TEMP VIEW _framework AS
    SELECT *, work_class IS NOT NULL OR category IS NOT DISTINCT FROM 'privateuse1_driver'
        AS on_device
    FROM {{spans}} WHERE trace_event_source = 'framework';

    CREATE TEMP TABLE _launches AS
    WITH marked AS (
        SELECT trace_id, id, sequence_id, flow_id FROM _framework
        WHERE NOT on_device AND (sequence_id IS NOT NULL OR flow_id IS NOT NULL)
        UNION
        SELECT Flow.trace_id, in_id, sequence_id, flow_id FROM Flow JOIN _framework AS work
            ON work.trace_id = Flow.trace_id AND work.id = out_id AND out_table = '{SPANS}'
        WHERE on_device AND sequence_id IS NOT NULL
    ),
    processes AS (SELECT DISTINCT trace_id, instance_id, process_id, place FROM _executions),
    launches AS (
        SELECT marked.*, instance_id, process_id, start_ts, parent_id, external_id
        FROM marked JOIN _framework USING (trace_id, id) WHERE NOT on_device
    )
    SELECT launches.*, place FROM launches JOIN ({{owners}}) USING (trace_id)
    UNION ALL
    SELECT launches.*, place FROM launches JOIN processes USING (trace_id)
    WHERE coalesce(launches.instance_id = processes.instance_id, true)
        AND coalesce(launches.process_id = processes.process_id, true)
    QUALIFY count(DISTINCT place) OVER (PARTITION BY trace_id, id) = 1
"""
# Sequence ids start again in each run, so a launch after its execution is of another run.
_LINK = f"""
    INSERT INTO _launched
    WITH flows AS (
        SELECT trace_id, id, place, end_ts, unnest(flow_id) AS flow FROM _executions UNION
        SELECT trace_id, run.id, run.place, end_ts, unnest(call.flow_id)
        FROM _executions AS run JOIN _calls AS call USING (trace_id, submit_id)
    ),
    numbered AS (
        FROM _executions WHERE sequence_id IS NOT NULL
        QUALIFY count(DISTINCT coalesce(submit_id, id)) OVER (PARTITION BY place, sequence_id) = 1
    ),
    matches AS (
        SELECT run.trace_id, run.id, run.end_ts, launch, 1 AS priority
        FROM numbered AS run JOIN _launches AS launch USING (place, sequence_id)
        UNION ALL
        SELECT flows.trace_id, flows.id, end_ts, launch, 2
        FROM flows JOIN (SELECT launch, place, unnest(flow_id) AS flow FROM _launches AS launch)
            USING (place, flow)
    ),
    best AS (
        FROM matches WHERE (launch.start_ts >= {UNIX_NS}) <> (end_ts >= {UNIX_NS})
            OR launch.trace_id <> trace_id AND end_ts < {UNIX_NS}
            OR coalesce(launch.start_ts <= end_ts + {_CLOCK_ERROR_NS}, true)
        QUALIFY priority = min(priority) OVER (PARTITION BY trace_id, id)
    ),
    found AS (
        SELECT trace_id, id, any_value(launch) AS launch FROM best
        GROUP BY trace_id, id HAVING count(DISTINCT (launch.trace_id, launch.id)) = 1
    ),
    operators AS (
        SELECT trace_id, id, external_id FROM _framework
        WHERE coalesce(category, 'cpu_op') IN ('cpu_op', 'Operator') AND sequence_id IS NULL
    ),
    by_external_id AS (
        SELECT trace_id, external_id, {only("id")} AS id FROM operators
        WHERE external_id <> 0 GROUP BY trace_id, external_id
    )
    SELECT found.trace_id, found.id, launch.trace_id, launch.id, coalesce(named.id, parent.id)
    FROM found
    LEFT JOIN by_external_id AS named
        ON named.trace_id = launch.trace_id AND named.external_id = launch.external_id
    LEFT JOIN operators AS parent
        ON parent.trace_id = launch.trace_id AND parent.id = launch.parent_id
"""


def link(
    connection: duckdb.DuckDBPyConnection, systems: Sequence[LoadedTrace], owners: Sequence[Owner]
) -> None:
    """Fill `_launched`, from the systems' own framework rows and the framework traces placed."""
    spans = spans_of([*systems, *(owner.framework for owner in owners)])
    probe = f"SELECT 1 FROM {spans} WHERE trace_event_source = 'framework' LIMIT 1"
    if not connection.execute(probe).fetchall():
        return
    places = [f"({owner.framework.id}, {owner.place})" for owner in owners] or ["(NULL, NULL)"]
    given = f"SELECT f::INTEGER AS trace_id, p::UBIGINT AS place FROM (VALUES {', '.join(places)})"
    connection.execute(_SPANS.format(spans=spans, owners=f"{given} AS given(f, p)"))
    connection.execute(_LINK)
