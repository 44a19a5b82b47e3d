"""Finds the flows between the spans in `_spans`."""

import duckdb

from explorer_db.common.cancellation import fetch_all

_EVENTS = "'SystemProfileEvents'"

# Transfers are not drawn, so an arrow reaches the first packet of one, and leaves from its last.
_DEPENDENCIES = """
    WITH transfers AS (
        SELECT trace_id, 'DmaPacketAggregated' AS origin, packet_aggregation_id AS id,
            arg_min(DmaPacket.id, (start_ts, DmaPacket.id)) AS first_id,
            arg_max(DmaPacket.id, (end_ts, DmaPacket.id)) AS last_id
        FROM DmaPacket GROUP BY trace_id, packet_aggregation_id
    )
    SELECT
        Flow.trace_id, if(a.id IS NULL, in_table, 'DmaPacket'), coalesce(a.last_id, in_id),
        Flow.trace_id, if(b.id IS NULL, out_table, 'DmaPacket'), coalesce(b.first_id, out_id)
    FROM Flow
    LEFT JOIN transfers a ON a.trace_id = Flow.trace_id AND a.origin = in_table AND a.id = in_id
    LEFT JOIN transfers b ON b.trace_id = Flow.trace_id AND b.origin = out_table AND b.id = out_id
"""
_CORRELATED = f"""
    SELECT trace_id, {_EVENTS}, launch_id, trace_id, {_EVENTS}, id
    FROM SystemProfileEvents JOIN (
        SELECT trace_id, correlation_id, min(id) AS launch_id FROM SystemProfileEvents
        WHERE work_class IS NULL AND correlation_id <> 0 GROUP BY ALL HAVING count(*) = 1
    ) USING (trace_id, correlation_id)
    WHERE work_class IS NOT NULL
"""
_LAUNCHES = f"""
    SELECT framework_trace_id, {_EVENTS}, operator_id, framework_trace_id, {_EVENTS}, launch_id
    FROM Execution UNION ALL
    SELECT framework_trace_id, {_EVENTS}, launch_id, trace_id, {_EVENTS}, coalesce(submit_id, id)
    FROM Execution UNION ALL
    SELECT trace_id, {_EVENTS}, submit_id, trace_id, {_EVENTS}, id FROM Execution
"""
# The clocks agree only so far, so the arrow goes to the first instruction that is drawn later.
_FIRST_INSTRUCTIONS = f"""
    WITH runs AS (
        SELECT Execution.trace_id, id, device_trace_id, execution_end_ts, greatest(
            execution_start_ts, start_ts + coalesce(host.epoch_offset_ns, 0)
                - device.epoch_offset_ns + 1
        ) AS since
        FROM Execution
        JOIN ExecutionInfo AS info
            ON info.trace_id = device_trace_id AND info.execution_index = Execution.execution_index
        JOIN Trace AS host ON host.trace_id = Execution.trace_id
        JOIN Trace AS device ON device.trace_id = device_trace_id
    ),
    starts AS (SELECT trace_id, start_ts, min(id) AS id FROM Instruction GROUP BY ALL)
    SELECT runs.trace_id, {_EVENTS}, runs.id, device_trace_id, 'Instruction', starts.id
    FROM runs ASOF JOIN starts ON device_trace_id = starts.trace_id AND since <= start_ts
    WHERE start_ts < execution_end_ts
"""
_LINKS = " UNION ".join(
    f"({links})" for links in (_DEPENDENCIES, _CORRELATED, _LAUNCHES, _FIRST_INSTRUCTIONS)
)
# Perfetto draws an arrow from the span that it meets first: by time, and then by place in the file.
_ARROWS = f"""
    CREATE TEMP TABLE _arrows AS
    SELECT a.rowid AS tail, b.rowid AS head,
        (a.start_ts, a.rowid) < (b.start_ts, b.rowid) AS is_forward
    FROM ({_LINKS}) AS links(a_trace, a_origin, a_id, b_trace, b_origin, b_id)
    JOIN _spans a ON a.trace_id = a_trace AND a.origin = a_origin AND a.id = a_id
    JOIN _spans b ON b.trace_id = b_trace AND b.origin = b_origin AND b.id = b_id
    WHERE tail <> head ORDER BY tail, head
"""
_MARKS = """
    CREATE TEMP TABLE _marks AS
    SELECT unnest([tail, head]) AS span, unnest([false, true]) AS is_head, rowid + 1 AS flow
    FROM _arrows WHERE is_forward ORDER BY ALL
"""


def mark(cursor: duckdb.DuckDBPyConnection) -> int:
    """Make `_marks`, with both ends of each arrow. Return how many cannot be drawn."""
    fetch_all(cursor, _ARROWS)
    fetch_all(cursor, _MARKS)
    [(backward,)] = fetch_all(cursor, "SELECT count(*) FROM _arrows WHERE NOT is_forward")
    return int(backward)
