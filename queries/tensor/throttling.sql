-- How much time did the Tensor engine lose to throttling?
--
-- A cap of k/n costs 1 - k/n of the time for which the engine is active under it, and nothing while
-- the engine is idle. Where caps overlap, the lowest holds. The vendor's mean limit is not used: it
-- counts time without a cap as a limit of 0. A summary tells only how long caps held. A row whose type begins
-- with `unknown` is a cap of unknown depth.
--
-- @keywords power, thermal, heat, clock, slowed, capped, limited, HAM
-- @window
-- @column trace: The trace's name.
-- @column pcore_idx: The physical core. NULL from a summary.
-- @column active_ns: [ns] When its Tensor engine was active.
-- @column throttled_ns: [ns] When a cap below 1, or of unknown depth, held.
-- @column throttled_active_ns: [ns] When both.
-- @column lost_ns: [ns] The time that the caps cost. NULL if the engine was active under one of unknown depth.
-- @column lowest_limit: [fraction] The lowest cap. NULL if one is of unknown depth.
-- @column invalid_rows: [count] Rows left out, as their k is above n or their n is 0.
-- @column unknown_active_ns: [ns] When the engine was active under a cap of unknown depth.
-- @column min_lost_ns: [ns] The time that the other caps cost.
-- @per_trace
-- @needs Throttle, ThrottleSummary, Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
WITH windows AS (FROM _windows($window)),
tensor AS NOT MATERIALIZED (
    SELECT trace_id, coalesce(pcore_idx, 0) AS core, start_ts, end_ts FROM _engine_spans() WHERE engine = 'Tensor'
),
active AS NOT MATERIALIZED (FROM _within('tensor', 'windows')),
rows AS (
    SELECT
        trace_id, coalesce(pcore_idx, 0) AS core, "timestamp" AS start_ts, "timestamp" + duration AS end_ts,
        if(n > 0 AND k BETWEEN 0 AND n, k / n, NULL) AS cap, type LIKE 'unknown%' AND cap = 1 AS is_unknown
    FROM Throttle
),
caps AS (FROM _within('rows', 'windows') WHERE cap IS DISTINCT FROM 1 OR is_unknown),
-- Each level of cap costs its distance to the next, wherever it or a lower one holds. Caps of unknown
-- depth are at level 1, which costs nothing, and alone at a level of NULL.
levels AS (
    SELECT
        trace_id, core, cap AS level,
        lead(cap, 1, 1) OVER (PARTITION BY trace_id, core ORDER BY cap) AS next_level
    FROM (SELECT DISTINCT trace_id, core, cap FROM caps WHERE cap IS NOT NULL)
    UNION ALL
    SELECT DISTINCT trace_id, core, NULL, NULL FROM caps WHERE is_unknown
),
held AS (SELECT levels.*, start_ts, end_ts FROM levels JOIN caps USING (trace_id, core) WHERE coalesce(cap <= level, level IS NULL AND is_unknown)),
edges AS (
    SELECT * EXCLUDE (start_ts, end_ts), unnest([start_ts, end_ts]) AS ts, unnest([-1, 1]) AS sign
    FROM merge_intervals('held', ['trace_id', 'core', 'level', 'next_level'])
),
running AS (
    SELECT *, sum(end_ts - start_ts) OVER (PARTITION BY trace_id, core ORDER BY start_ts ROWS UNBOUNDED PRECEDING) AS to_end_ns
    FROM active SEMI JOIN levels USING (trace_id, core)
),
-- The active time under a cap is that up to its end, less that up to its start.
by_level AS (
    SELECT
        edges.trace_id, edges.core, level, next_level, sum(sign * ts::HUGEINT) AS held_ns,
        sum(sign * coalesce(to_end_ns - greatest(end_ts - ts, 0), 0)) AS both_ns
    FROM edges ASOF LEFT JOIN running
        ON edges.trace_id = running.trace_id AND edges.core = running.core AND ts >= start_ts
    GROUP BY ALL
),
losses AS (
    SELECT
        trace_id, core, max(held_ns) AS held_ns, max(both_ns) AS both_ns,
        sum(both_ns * (next_level - level)) AS lost, min(level) AS lowest,
        max(both_ns) FILTER (level IS NULL) AS unknown_ns
    FROM by_level GROUP BY ALL
),
cores AS (
    SELECT
        trace_id, core AS pcore_idx, active_ns::BIGINT AS active_ns,
        coalesce(held_ns, 0)::BIGINT AS throttled_ns, coalesce(both_ns, 0)::BIGINT AS throttled_active_ns,
        if(unknown_ns > 0, NULL, coalesce(lost, 0))::BIGINT AS lost_ns,
        if(unknown_ns IS NULL, coalesce(lowest, 1), NULL) AS lowest_limit, coalesce(invalid, 0) AS invalid_rows,
        coalesce(unknown_ns, 0)::BIGINT AS unknown_active_ns, coalesce(lost, 0)::BIGINT AS min_lost_ns
    FROM (SELECT trace_id, core, sum(end_ts - start_ts) AS active_ns FROM active GROUP BY ALL)
    LEFT JOIN losses USING (trace_id, core)
    LEFT JOIN (SELECT trace_id, core, count(*) AS invalid FROM caps WHERE cap IS NULL GROUP BY ALL) USING (trace_id, core)
),
stated AS (
    SELECT trace_id, max(throttle_active_time_ns) AS throttled_ns, if(throttled_ns = 0, 0, NULL)::BIGINT AS lost_ns,
        lost_ns AS unknown_active_ns, lost_ns AS min_lost_ns
    FROM ThrottleSummary JOIN windows USING (trace_id) ANTI JOIN cores USING (trace_id)
    WHERE _is_whole(window_start, window_end) AND throttle_active_time_ns IS NOT NULL
    GROUP BY trace_id
)
SELECT name AS trace, figures.* EXCLUDE (trace_id)
FROM (FROM cores UNION ALL BY NAME FROM stated) AS figures JOIN Trace USING (trace_id)
ORDER BY trace, pcore_idx
