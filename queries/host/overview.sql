-- What are the headline figures of each system trace, framework trace and monitor log?
--
-- The memory figures are the highest samples in the window. A figure that a trace does not record is NULL.
--
-- @keywords summary, key metrics, high-level, top-level, host, whole job
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @column trace: The trace's name.
-- @column steps: [count] The framework's steps that start in the window.
-- @column step_ns: [ns] The median of `steps`; of several processes, the greatest.
-- @column executions: [count] The executions that start in it, on all cores.
-- @column busy_share: [fraction] The mean, over the cores, of `device_use`'s share or of the monitor's utilisation.
-- @column host_bytes: [bytes] The most host memory in use.
-- @per_trace
-- @needs SystemProfileEvents, HostMemUsage, CounterSample
-- @if_empty Add a system profile, a framework trace or a log of neuron-monitor.
WITH steps AS (
    SELECT trace_id, max(steps) AS steps, max(step_ns) AS step_ns
    FROM (
        SELECT trace_id, count(*) AS steps, median(duration_ns) AS step_ns
        FROM _framework_steps(NULL, NULL, NULL) WHERE in_window(host_start, $start_ts, $end_ts) GROUP BY trace_id, host
    )
    GROUP BY trace_id
),
monitored AS (FROM CounterSample WHERE source = 'monitor' AND isfinite(value) AND in_window("timestamp", $start_ts, $end_ts)),
cores AS (
    SELECT
        trace_id, count(*) FILTER (is_counted) AS executions,
        _busy_share(busy_ns, gap_ns, is_counted, is_edge) AS busy_share
    FROM _lane_runs($start_ts, $end_ts, NULL) GROUP BY trace_id, lane
    UNION ALL
    -- A process can list cores that it does not use, so each core counts with its busiest process.
    SELECT trace_id, NULL, max(share)
    FROM (SELECT trace_id, track, favg(value) / 100 AS share FROM monitored WHERE name = 'utilization' GROUP BY ALL)
    GROUP BY trace_id, regexp_extract(track, 'nc \d+$')
    UNION ALL
    SELECT trace_id, sum(value)::BIGINT, NULL
    FROM monitored WHERE name = 'completed' AND ends_with(track, ' executions') GROUP BY trace_id
),
devices AS (
    SELECT trace_id, sum(executions)::BIGINT AS executions, favg(busy_share) AS busy_share FROM cores GROUP BY trace_id
),
memory AS (
    SELECT trace_id, max(used_bytes) AS host_bytes
    FROM (
        SELECT trace_id, used_bytes FROM HostMemUsage WHERE in_window("timestamp", $start_ts, $end_ts)
        UNION ALL
        SELECT trace_id, try_cast(value AS BIGINT) FROM monitored WHERE track = 'memory' AND name = 'used'
    )
    GROUP BY trace_id
)
SELECT name AS trace, steps, step_ns, executions, busy_share, host_bytes
FROM Trace LEFT JOIN steps USING (trace_id) LEFT JOIN devices USING (trace_id) LEFT JOIN memory USING (trace_id)
WHERE kind IN ('system', 'framework', 'monitor')
ORDER BY trace
