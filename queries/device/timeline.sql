-- When was each engine busy?
--
-- The time from the first execution's start to the last one's end is cut into equal bins. Busy time
-- is exact, not sampled. An engine is busy while it runs anything but a semaphore wait, and DMA
-- while any queue of the core moves data, which leaves out the fetching of code. A lane that is
-- never busy in the window has no rows.
--
-- @keywords over time, across the run, activity, phases, bins, buckets, plot, time series
-- @window
-- @param bins BIGINT = 240: [count] How many bins, up to 10,000.
-- @param trace VARCHAR = NULL: Only the trace of this name.
-- @column trace: The trace's name.
-- @column lane: Tensor, Vector, Scalar, GpSimd, Sync, DMA or Collectives.
-- @column pcore_idx: The physical core. NULL for collectives, and where the trace does not say.
-- @column start_ts: [ns] Where the bin starts.
-- @column end_ts: [ns] Where it ends.
-- @column busy_ns: [ns] How long the lane was busy in it.
-- @column busy_share: [fraction] That, over the bin's length.
-- @per_trace
-- @needs ActiveTime, Instruction, DmaPacket
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1). A summary does not say
--     when things ran: see the query `engines`.
WITH scales AS (
    SELECT
        trace_id, min(start_ts) AS first_ts, max(end_ts) AS last_ts,
        last_ts - first_ts AS span_ns, _bin_count($bins, span_ns) AS bins
    FROM _frames($window) JOIN Trace USING (trace_id)
    WHERE $trace IS NULL OR name = $trace
    GROUP BY trace_id
),
windows AS (SELECT trace_id, first_ts AS window_start, last_ts AS window_end FROM scales),
engines AS NOT MATERIALIZED (FROM _engine_spans()),
transfers AS NOT MATERIALIZED (
    SELECT trace_id, pcore_idx, false AS is_collective, start_ts, end_ts
    FROM _dma_spans() WHERE queue_type IS DISTINCT FROM 'instruction'
    UNION ALL
    SELECT trace_id, NULL, true, start_ts, end_ts FROM _device_collectives()
),
clipped AS NOT MATERIALIZED (FROM _within('transfers', 'windows')),
-- An engine's spans are disjoint already, so only transfers need a sort.
disjoint AS (
    SELECT trace_id, engine AS lane, pcore_idx, start_ts, end_ts FROM _within('engines', 'windows')
    UNION ALL
    SELECT trace_id, if(is_collective, 'Collectives', 'DMA'), pcore_idx, start_ts, end_ts
    FROM merge_intervals('clipped', ['trace_id', 'pcore_idx', 'is_collective'])
),
-- Nearly all spans lie within one bin, and are summed here. Those that do not are alone in their group.
runs AS (
    SELECT
        trace_id, lane, pcore_idx,
        _bin(start_ts, first_ts, span_ns, bins) AS first_bin,
        _bin(end_ts - 1, first_ts, span_ns, bins) AS last_bin,
        min(start_ts) AS run_start, max(end_ts) AS run_end, sum(end_ts - start_ts) AS run_ns
    FROM disjoint JOIN scales USING (trace_id)
    GROUP BY ALL
),
grid AS (FROM _bins('scales')),
busy AS (
    SELECT
        trace_id, lane, pcore_idx AS core, bin,
        sum(if(first_bin = last_bin, run_ns, clip_ns(run_start, run_end, start_ts, end_ts))) AS ns
    FROM (SELECT *, unnest(range(first_bin, last_bin + 1)) AS bin FROM runs) JOIN grid USING (trace_id, bin)
    GROUP BY ALL
),
lanes AS (SELECT DISTINCT trace_id, lane, core FROM busy)
SELECT
    name AS trace, lanes.lane, lanes.core AS pcore_idx, start_ts, end_ts,
    coalesce(ns, 0)::BIGINT AS busy_ns, busy_ns / (end_ts - start_ts) AS busy_share
FROM lanes
JOIN grid USING (trace_id)
JOIN Trace USING (trace_id)
LEFT JOIN busy
    ON busy.trace_id = lanes.trace_id AND busy.lane = lanes.lane AND busy.bin = grid.bin
    AND busy.core IS NOT DISTINCT FROM lanes.core
ORDER BY
    trace, lanes.core,
    list_position(['Tensor', 'Vector', 'Scalar', 'GpSimd', 'Sync', 'DMA'], lanes.lane), lanes.lane, start_ts
