-- What held up one event of the timeline, and what did it hold up?
--
-- An event's blocker is what it waited for last, as in CausalNode. Without an `id`, the event is the last of the
-- critical path.
--
-- @keywords blocker, delayed this instruction, slack of an instruction or transfer, late
-- @param trace VARCHAR = NULL: Only the trace of this name.
-- @param kind VARCHAR = instruction: `instruction` or `transfer`.
-- @param id BIGINT = NULL: The event's id.
-- @param execution BIGINT = NULL: The execution that it is in, counted from 0. Without it, a typical one.
-- @param top BIGINT = 100: [count] How many rows in all.
-- @column trace: The trace's name.
-- @column relation: `event` for itself, its `blocker`, or one that it `blocked`, the critical first. `trigger` started the
--     event, or a blocker that has no id.
-- @column kind: `instruction` or `transfer`.
-- @column id: Its id in the table of that kind. NULL for a transfer that was put together from an export's packets.
-- @column name: The opcode, or the tensor moved.
-- @column pcore_idx: Its physical core.
-- @column unit: Its engine, or DMA.
-- @column lane: A transfer's lane, as in `timeline_tracks`.
-- @column start_ts: [ns] When it began.
-- @column end_ts: [ns] When it ended.
-- @column cause: How its own blocker held it, as in CausalNode.
-- @column semaphore: The condition, if a semaphore held it.
-- @column wait_ns: [ns] How long it waited after its engine, or its trigger, was ready for it.
-- @column unknown_ns: [ns] The part of that which has no known cause.
-- @column slack_ns: [ns] How much later it could have ended without making the kernel longer. NULL if at any time.
-- @column is_critical: Whether it is on the critical path.
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-instruction-trace.
WITH own AS (
    FROM CausalNode SEMI JOIN (FROM Trace WHERE $trace IS NULL OR name = $trace) USING (trace_id)
    WHERE ($execution IS NULL OR execution_index = $execution) AND if(
        $id IS NULL,
        (trace_id, node) IN (SELECT (trace_id, arg_max(node, (end_ts, start_ts))) FROM PathSegment GROUP BY trace_id),
        id = $id AND $kind = if(source_table = 'Instruction', 'instruction', 'transfer')
    )
),
blockers AS (FROM CausalNode SEMI JOIN (SELECT trace_id, blocker_node AS node FROM own) USING (trace_id, node)),
related AS (
    SELECT trace_id, node, 'event' AS relation FROM own
    UNION ALL SELECT trace_id, node, 'blocker' FROM blockers
    UNION ALL
    SELECT trace_id, from_node, 'trigger' FROM CausalEdge
    WHERE kind = 'trigger' AND (trace_id, to_node) IN (SELECT (trace_id, node) FROM (FROM own UNION ALL FROM blockers WHERE id IS NULL))
    UNION ALL
    SELECT trace_id, node, 'blocked' FROM CausalNode SEMI JOIN (SELECT trace_id, node AS blocker_node FROM own) USING (trace_id, blocker_node)
)
SELECT
    Trace.name AS trace, relation, step.kind, id, label AS name, pcore_idx, unit, lane, start_ts, end_ts, cause, semaphore, wait_ns,
    unknown_ns, slack_ns, is_critical
FROM related JOIN _causal_events() AS step USING (trace_id, node) JOIN Trace USING (trace_id)
ORDER BY trace, list_position(['event', 'blocker', 'trigger', 'blocked'], relation), is_critical DESC, start_ts, node
LIMIT $top
