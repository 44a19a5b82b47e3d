-- How much time do the collectives of each operation and size take?
--
-- The time includes waiting for other ranks. Collectives on different streams can overlap. Barriers
-- are left out.
--
-- @keywords collective time by size
-- @window
-- @column trace: The trace's name.
-- @column operation: The collective, such as AllReduce.
-- @column size_bytes: [bytes] The larger of its input and output.
-- @column collectives: [count] How many started.
-- @column time_ns: [ns] Their summed durations.
-- @per_trace
-- @needs CcOp
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of several executions of a
--     model that has collectives.
SELECT
    name AS trace, operation, greatest(input_size, output_size) AS size_bytes,
    count(*) FILTER (in_window(start_ts, window_start, window_end)) AS collectives,
    sum(clip_ns(start_ts, end_ts, window_start, window_end))::BIGINT AS time_ns
FROM _device_collectives() JOIN _windows($window) USING (trace_id) JOIN Trace USING (trace_id)
GROUP BY 1, 2, 3
HAVING collectives > 0 OR time_ns > 0
ORDER BY trace, time_ns DESC NULLS LAST, operation, size_bytes
