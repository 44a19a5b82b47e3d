-- What levels do the counters have, pixel by pixel?
--
-- A row has a counter's samples as lists, one item for each bin that has any. The nearest sample on each
-- side of the window is included. Past 16,000 items in all, counters are left out.
--
-- @param start_ts BIGINT = 0: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = 1000000: [ns] Where it ends; this instant is outside it.
-- @param pixels BIGINT = 1200: [count] Its width on the screen, up to 4,000.
-- @param lanes VARCHAR = NULL: Only these lanes of `timeline_tracks`, with commas between them.
-- @column trace: The trace's name.
-- @column lane: The lane, as in `timeline_tracks`.
-- @column offsets: [ns] The time of each bin's last sample, from the start of the window.
-- @column levels: That sample's value. NULL where a cap on the Tensor engine ended.
-- @column peaks: The highest value in the bin.
-- @needs CpuUsage, HostMemUsage, SystemProfileHbmUsage, Throttle, CounterSample, Counter
-- @if_empty Capture a system profile (NEURON_RT_INSPECT_ENABLE=1), or give a neuron-monitor log.
WITH binned AS (
    SELECT
        trace_id, lane,
        CASE WHEN ts < $start_ts THEN -1 WHEN ts < $end_ts THEN (ts - $start_ts) // _pixel_ns($start_ts, $end_ts, $pixels) END AS bin,
        if(bin IS NULL, min(ts), max(ts)) - $start_ts AS offset_ns,
        -- Where one cap ends as the next begins, the beginning counts.
        round(arg_max_null(value, if(ts < $end_ts, 2, -2) * (ts - $start_ts) + (value IS NOT NULL)::INTEGER), 4) AS level,
        if(bin >= 0, round(max(value), 4), level) AS peak
    FROM _drawn_samples()
    WHERE _is_listed(lane, $lanes)
    GROUP BY trace_id, lane, bin
)
SELECT
    name AS trace, lane, list(offset_ns ORDER BY offset_ns) AS offsets, list(level ORDER BY offset_ns) AS levels,
    list(peak ORDER BY offset_ns) AS peaks
FROM binned JOIN Trace USING (trace_id)
GROUP BY name, lane
QUALIFY sum(count(*)) OVER (ORDER BY name, lane) <= 16_000
ORDER BY trace, lane
