-- What is on the critical path?
--
-- The path is the chain of blockers that ends with the kernel's last work, in one execution: a typical one of
-- those in the window. Shortening anything else gains nothing. Its times and waits add up to its length,
-- within the window. All that precedes the kernel is one row, the runtime's.
--
-- @keywords longest chain, dependency chain, dependencies, serial, end-to-end latency, long pole, determines
--     the time, chain of instructions, source lines on the critical path
-- @window
-- @param each_step BOOLEAN = false: List the steps in order of time, and do not add like ones up.
-- @param events BIGINT = 999999999: [count] Take at most this many steps of the path, the latest.
-- @param top BIGINT = 50: [count] How many rows to show for each trace.
-- @column trace: The trace's name.
-- @column unit: An engine, DMA or runtime, or `unknown` for waits of unknown cause before these steps.
-- @column opcode: The instructions' operation.
-- @column tensor: The tensor of the transfers, or of those that the instructions start.
-- @column source_line: The line of the instructions, or of those that started the transfers.
-- @column steps: [count] How many such steps the path has.
-- @column time_ns: [ns] Their work, each up to the start of the next step.
-- @column wait_ns: [ns] The latency of issuing, starting and signalling them, and the unknown.
-- @column share: [fraction] Both, of the path's length.
-- @column first_ts: [ns] When the first of them began.
-- @column path_ns: [ns] The path's length.
-- @column is_cut: Whether `events` left out earlier work. Set `end_ts` to the least `first_ts` to go on from there.
-- @column unknown_ns: [ns] The part of wait_ns whose cause the trace does not hold: the host, a collective, the other core.
-- @column execution: The execution that was analysed.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-instruction-trace.
WITH segments AS (
    SELECT
        trace_id, node, kind, greatest(start_ts, window_start) AS first_ts,
        clip_ns(start_ts, end_ts, window_start, window_end) AS length_ns
    FROM PathSegment JOIN _windows($window) USING (trace_id)
    WHERE length_ns > 0 OR in_window(start_ts, window_start, window_end)
),
steps AS (
    SELECT
        trace_id, node, kind = 'unknown' AS is_unknown, min(first_ts) AS first_ts, sum(length_ns) AS whole_ns,
        coalesce(sum(length_ns) FILTER (kind = 'work'), 0) AS work_ns,
        coalesce(sum(length_ns) FILTER (kind = 'unknown'), 0) AS unknown_ns,
        count(*) OVER (PARTITION BY trace_id) > $events AS is_cut
    FROM segments GROUP BY trace_id, node, is_unknown
    QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY min(first_ts) DESC, node DESC) <= $events
),
totals AS (
    SELECT
        trace_id, if($each_step AND in_kernel, (first_ts, node), NULL) AS step, CASE WHEN NOT in_kernel THEN 'runtime' WHEN is_unknown THEN 'unknown' ELSE unit END AS unit,
        if(in_kernel, opcode, NULL) AS opcode, tensor, if(in_kernel, source_line, NULL) AS source_line, is_cut,
        execution_index AS execution, count(*) AS steps, sum(work_ns)::BIGINT AS time_ns,
        sum(whole_ns - work_ns)::BIGINT AS wait_ns, sum(steps.unknown_ns)::BIGINT AS unknown_ns, min(first_ts) AS began_ts
    FROM steps JOIN CausalNode USING (trace_id, node) GROUP BY ALL
)
SELECT
    name AS trace, unit, opcode, tensor, source_line, steps, time_ns, wait_ns,
    _ratio(time_ns + wait_ns, path_ns) AS share, began_ts AS first_ts, path_ns, is_cut, unknown_ns, execution
FROM (SELECT *, (sum(time_ns + wait_ns) OVER (PARTITION BY trace_id))::BIGINT AS path_ns FROM totals) JOIN Trace USING (trace_id)
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY step NULLS FIRST, time_ns + wait_ns DESC, began_ts) <= $top
ORDER BY trace, step NULLS FIRST, time_ns + wait_ns DESC, began_ts
