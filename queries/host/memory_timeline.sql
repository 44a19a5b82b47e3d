-- How did the use of memory change over time?
--
-- Time is cut into equal bins, and each has the highest level in it, so no peak is lost. A level
-- holds until the next sample, and bins before the first sample have no row. `hbm` is all the HBM
-- stacks of a host together. `sbuf` and `psum` are means over partitions and banks, for the traces that
-- have them in Counter.
--
-- @keywords HBM over time, RAM over time, SBUF usage over time, PSUM usage over time, plot, graph, chart,
--     curve, time series, spike, across the run
-- @window
-- @param bins BIGINT = 240: [count] How many bins, up to 10,000.
-- @param trace VARCHAR = NULL: Only the trace of this name.
-- @column trace: The trace's name.
-- @column memory: host, hbm, sbuf or psum.
-- @column location: The host, or the physical core.
-- @column start_ts: [ns] Where the bin starts.
-- @column end_ts: [ns] Where it ends.
-- @column peak_bytes: [bytes] The most in use. NULL for sbuf and psum.
-- @column peak_share: [fraction] The most in use, over the capacity. NULL for host and hbm.
-- @per_trace
-- @needs HostMemUsage, SystemProfileHbmUsage, Counter
-- @if_empty Capture a system profile with NEURON_RT_INSPECT_HOST_MEMORY=1, or a device trace. For a large
--     one, run `on_chip_memory` first.
WITH hosts AS (
    SELECT trace_id, 'hbm' AS memory, instance_id AS location, ts, level::DOUBLE AS level FROM _hbm_levels()
    UNION ALL
    SELECT trace_id, 'host', instance_id, "timestamp", used_bytes FROM HostMemUsage
),
samples AS (
    FROM hosts
    UNION ALL
    SELECT trace_id, memory, 'core ' || pcore_idx, "timestamp", avg_util_percent FROM _on_chip_samples()
),
extents AS (
    SELECT trace_id, min(start_ts) AS first_ts, max(end_ts) AS last_ts
    FROM _frames($window)
    GROUP BY trace_id
    UNION ALL
    SELECT trace_id, greatest(min(ts), $start_ts), least(max(ts) + 1, $end_ts)
    FROM hosts SEMI JOIN (FROM Trace WHERE kind <> 'device') USING (trace_id)
    WHERE ts IS NOT NULL
    GROUP BY trace_id
),
scales AS (
    SELECT trace_id, first_ts, last_ts, last_ts - first_ts AS span_ns, _bin_count($bins, span_ns) AS bins
    FROM extents JOIN Trace USING (trace_id)
    WHERE span_ns > 0 AND ($trace IS NULL OR name = $trace)
),
-- Bin -1 gathers the samples before the window.
binned AS (
    SELECT
        trace_id, memory, location,
        if(ts < first_ts, -1, _bin(ts, first_ts, span_ns, bins)) AS bin,
        min(ts) AS sampled_ts, max(level) AS highest, max((ts, level))[2] AS latest
    FROM samples JOIN scales USING (trace_id)
    WHERE ts < last_ts AND isfinite(level)
    GROUP BY ALL
),
cells AS (
    FROM binned
    UNION ALL BY NAME
    FROM (SELECT DISTINCT trace_id, memory, location FROM binned) JOIN _bins('scales') USING (trace_id)
),
levels AS (
    SELECT
        *,
        lag(latest IGNORE NULLS) OVER (PARTITION BY trace_id, memory, location ORDER BY bin) AS carried,
        if(sampled_ts = start_ts, highest, greatest(highest, carried)) AS peak
    FROM (
        SELECT trace_id, memory, location, bin, max(COLUMNS('_ts$|highest|latest')) FROM cells GROUP BY ALL
    )
)
SELECT
    name AS trace, memory, location, start_ts, end_ts,
    if(memory IN ('host', 'hbm'), peak, NULL)::BIGINT AS peak_bytes,
    if(memory IN ('host', 'hbm'), NULL, peak) AS peak_share
FROM levels JOIN Trace USING (trace_id)
WHERE bin >= 0 AND peak IS NOT NULL
ORDER BY trace, memory, location, start_ts
