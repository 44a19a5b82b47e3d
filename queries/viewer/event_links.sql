-- Which events does one event of the timeline depend on, or lead to?
--
-- @keywords predecessor, successor, dependencies of an instruction, producer, consumer, flow, anti-dependency
-- @param trace VARCHAR = NULL: Only the trace of this name.
-- @param kind VARCHAR = instruction: The event's kind, as in `timeline_events`.
-- @param id BIGINT = NULL: Its id.
-- @param top BIGINT = 200: [count] How many rows in all.
-- @column trace: The trace of the other event.
-- @column relation: What the other event is to this one: `predecessor` or `successor` (from Flow), `transfer`
--     (of a packet), `parent`, `launch`, `launched`, `submit call`, `execution` or `device trace`.
-- @column dependency: Why the order matters, as in Flow. Of several reasons, one is shown: the compiler's, if there is one.
-- @column kind: `instruction`, `packet`, `transfer`, `collective`, `execution` or `host`.
-- @column id: Its id in the table of that kind.
-- @column name: Its name.
-- @column start_ts: [ns] When it began, on its trace's own clock.
-- @column end_ts: [ns] When it ended.
-- @needs Flow, Instruction, DmaPacket, SystemProfileEvents
-- @if_empty Give a device profile with its NEFF, or a system or framework trace.
WITH own AS (SELECT trace_id FROM Trace WHERE $trace IS NULL OR name = $trace),
kinds(source, kind) AS (VALUES ('Instruction', 'instruction'), ('DmaPacketAggregated', 'transfer'), ('DmaPacket', 'packet')),
flows AS (
    SELECT trace_id, 'predecessor' AS relation, dependency_type, out_table AS here, in_table AS source, in_id AS id
    FROM Flow WHERE out_id = $id AND $kind <> 'host'
    UNION ALL
    SELECT trace_id, 'successor', dependency_type, in_table, out_table, out_id FROM Flow WHERE in_id = $id AND $kind <> 'host'
),
one AS (FROM SystemProfileEvents SEMI JOIN own USING (trace_id) WHERE $kind = 'host' AND id = $id),
-- Under LNC2 an execution has an event for each physical core, and the id of only the first.
runs AS (
    SELECT run.* FROM Execution AS run JOIN one USING (trace_id)
    WHERE run.id = one.id OR one.name = 'nc_exec_running' AND one.start_ts >= run.start_ts AND one.end_ts <= run.end_ts
        AND (run.instance_id, run.process_id, run.nc_idx, run.exec_id)
            IS NOT DISTINCT FROM (one.instance_id, one.process_id, one.nc_idx, one.exec_id)
),
links AS (
    SELECT trace_id, relation, dependency_type AS dependency, kind, id
    FROM flows SEMI JOIN own USING (trace_id) JOIN kinds USING (source)
    WHERE here IN (SELECT source FROM kinds WHERE kind = $kind)
    UNION ALL
    SELECT trace_id, 'transfer', NULL, 'transfer', packet_aggregation_id
    FROM DmaPacket SEMI JOIN own USING (trace_id) WHERE $kind = 'packet' AND id = $id
    UNION ALL SELECT trace_id, 'parent', NULL, 'host', parent_id FROM one
    UNION ALL SELECT trace_id, 'submit call', NULL, 'host', submit_id FROM runs
    UNION ALL SELECT framework_trace_id, 'launch', NULL, 'host', launch_id FROM runs
    UNION ALL
    SELECT trace_id, 'execution', NULL, 'host', id FROM Execution
    WHERE $kind = 'host' AND (submit_id = $id AND trace_id IN (FROM own) OR launch_id = $id AND framework_trace_id IN (FROM own))
    UNION ALL
    SELECT trace_id, if(other.work_class IS NULL, 'launch', 'launched'), NULL, 'host', other.id
    FROM SystemProfileEvents AS other JOIN one USING (trace_id, correlation_id)
    WHERE correlation_id <> 0 AND (other.work_class IS NULL) <> (one.work_class IS NULL)
),
-- A join for each table, so that each is searched only if a link leads to it.
linked AS (
    SELECT links.*, opcode AS label, start_ts, end_ts
    FROM Instruction JOIN links USING (trace_id, id) WHERE kind = 'instruction'
    UNION ALL
    SELECT links.*, coalesce(nullif(variable, 'unknown'), kind), start_ts, end_ts
    FROM DmaPacketAggregated JOIN links USING (trace_id, id) WHERE kind = 'transfer'
    UNION ALL
    SELECT links.*, coalesce(nullif(variable, 'unknown'), kind), start_ts, end_ts
    FROM DmaPacket JOIN links USING (trace_id, id) WHERE kind = 'packet'
    UNION ALL
    SELECT links.*, name, start_ts, end_ts FROM SystemProfileEvents JOIN links USING (trace_id, id) WHERE kind = 'host'
    UNION ALL
    SELECT
        device_trace_id, 'device trace', NULL, 'execution', runs.execution_index,
        concat_ws(' ', 'Execution', runs.execution_index), execution_start_ts, execution_end_ts
    FROM runs LEFT JOIN ExecutionInfo AS traced
        ON traced.trace_id = device_trace_id AND traced.execution_index = runs.execution_index
)
SELECT
    Trace.name AS trace, relation, first(dependency ORDER BY dependency = 'SAME_PSUM_BANK', dependency) AS dependency,
    linked.kind, id, label AS name, start_ts, end_ts
FROM linked JOIN Trace USING (trace_id)
GROUP BY ALL
ORDER BY relation, start_ts, trace, linked.kind, id, dependency
LIMIT $top
