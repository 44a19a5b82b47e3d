-- Does the use of memory keep growing while the job runs?
--
-- The time from the first execution or step to the last is cut into quarters, and each has a floor:
-- its lowest sample. A leak lifts the floor every time; a peak or a single jump does not. The first
-- quarter holds the warm-up, so growth is measured from the second. A trace with fewer than three
-- executions or steps is taken whole. `hbm` is all the stacks of a host together.
--
-- @keywords memory leak, creep, increase, rise, climb, growing usage, host memory, HBM
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @column trace: The trace's name.
-- @column memory: host, hbm, or `allocator` for what a framework has allocated.
-- @column location: The host, the process or the framework's device.
-- @column steps: [count] The trace's executions or steps in the window. NULL for a monitor's log.
-- @column samples: [count] Samples in the time looked at.
-- @column early_bytes: [bytes] The floor of the second quarter.
-- @column late_bytes: [bytes] The floor of the last.
-- @column growth_bytes: [bytes] The difference.
-- @column growth_rate: [bytes/s] That, over the time between those two samples.
-- @column is_steady: Whether each floor is above the one before, and each of the last two rises is at
--     least a quarter of the growth. NULL if a quarter has no sample.
-- @per_trace
-- @needs HostMemUsage, SystemProfileHbmUsage, CounterSample
-- @if_empty Capture a system profile with NEURON_RT_INSPECT_HOST_MEMORY=1, a framework trace with
--     profile_memory=True, or a log of neuron-monitor.
WITH levels AS (
    SELECT trace_id, 'host' AS memory, instance_id AS location, "timestamp" AS ts, used_bytes AS level
    FROM HostMemUsage
    UNION ALL
    SELECT trace_id, 'hbm', instance_id, ts, level FROM _hbm_levels()
    UNION ALL
    SELECT
        trace_id, CASE WHEN source = 'framework' THEN 'allocator' WHEN track LIKE '% host %' THEN 'host' ELSE 'hbm' END,
        concat(
            if(
                source = 'framework' AND count(DISTINCT process_id) OVER (PARTITION BY trace_id) > 1,
                'process ' || process_id || ' ', ''
            ),
            regexp_replace(track, ' (host|device) memory$', '')
        ),
        "timestamp", try_cast(value AS BIGINT)
    FROM CounterSample
    WHERE name = 'Total Allocated' OR name = 'used' AND regexp_matches(track, ' (host|device) memory$')
),
runs AS (
    SELECT trace_id, count(*) AS steps, min(start_ts) AS run_start, max(end_ts) AS run_end
    FROM (
        SELECT trace_id, start_ts, end_ts FROM Execution
        UNION ALL
        SELECT trace_id, start_ts, end_ts FROM _framework_spans() WHERE step IS NOT NULL AND side = 'host'
    )
    WHERE in_window(start_ts, $start_ts, $end_ts)
    GROUP BY trace_id
),
samples AS (
    SELECT *, (ts - min(ts) OVER series) * 4 // (max(ts) OVER series - min(ts) OVER series + 1) AS part
    FROM levels LEFT JOIN runs USING (trace_id)
    WHERE level IS NOT NULL AND ts IS NOT NULL AND in_window(ts, $start_ts, $end_ts)
        AND (coalesce(steps, 0) < 3 OR ts BETWEEN run_start AND run_end)
    WINDOW series AS (PARTITION BY trace_id, memory, location)
),
floors AS (
    SELECT
        trace_id, memory, location, steps, count(*) AS samples,
        min(level) FILTER (part = 0) AS first_bytes,
        min({'level': level, 'ts': ts}) FILTER (part = 1) AS early,
        min(level) FILTER (part = 2) AS middle_bytes,
        min({'level': level, 'ts': ts}) FILTER (part = 3) AS late
    FROM samples GROUP BY ALL
)
SELECT
    name AS trace, memory, location, if(kind = 'monitor', NULL, coalesce(steps, 0)) AS steps, samples,
    early.level AS early_bytes, late.level AS late_bytes, late_bytes - early_bytes AS growth_bytes,
    _ratio(growth_bytes * 1e9, late.ts - early.ts) AS growth_rate,
    CASE WHEN middle_bytes + growth_bytes IS NOT NULL THEN
        first_bytes < early_bytes AND growth_bytes > 0
        AND least(middle_bytes - early_bytes, late_bytes - middle_bytes) >= growth_bytes / 4
    END AS is_steady
FROM floors JOIN Trace USING (trace_id)
ORDER BY trace, growth_bytes DESC NULLS LAST, memory, location
