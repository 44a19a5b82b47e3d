-- Which collectives took far longer than others of their kind?
--
-- A kind is one operation, size, type and group on one rank; for the runtime's spans, one `op_id`.
-- Collectives that have neither a size nor an id cannot be compared. An outlier is above both `factor`
-- times the median and the median plus `deviations` robust standard deviations (1.4826 times the
-- median absolute deviation).
--
-- @keywords all-reduce, all-gather, abnormally slow, unusually, anomaly, spike, hiccup
-- @window
-- @param members BIGINT = 5: [count] The fewest of a kind that can be judged.
-- @param factor DOUBLE = 1.5: [ratio] See above.
-- @param deviations DOUBLE = 5: [ratio] See above.
-- @column trace: The trace's name.
-- @column rank: Its rank in the job, if known.
-- @column operation: The collective. Each kind that can be judged has a row, the most excess first.
-- @column size_bytes: [bytes] The larger of its input and output.
-- @column calls: [count] How often it ran.
-- @column median_ns: [ns] The median duration.
-- @column outliers: [count] How many were outliers.
-- @column excess_ns: [ns] Their time beyond the median, less what an earlier collective covers.
-- @column worst_ns: [ns] The longest outlier.
-- @column worst_ts: [ns] When it began.
-- @column last_rank: The rank that came last to it, if the ranks could be matched and this one waited for
--     most of its excess.
-- @column worker: The device or process, in a trace that holds several.
-- @needs CcOp, SystemProfileEvents
-- @if_empty Give traces of a job that runs collectives: system profiles, framework traces, or the
--     vendor's export of a device profile.
WITH kinds AS (
    SELECT
        *, hash(lane, operation, size_bytes, dtype, peers, site) AS kind_id,
        median(duration_ns) OVER (PARTITION BY kind_id) AS median_ns
    FROM _collectives($window)
    WHERE size_bytes IS NOT NULL OR site IS NOT NULL OR operation = 'Barrier'
    QUALIFY count(*) OVER (PARTITION BY kind_id) >= $members
),
judged AS (
    SELECT *, duration_ns > greatest(
        $factor * median_ns,
        median_ns + $deviations * 1.4826 * median(abs(duration_ns - median_ns)) OVER (PARTITION BY kind_id)
    ) AS is_outlier
    FROM kinds
)
SELECT
    name AS trace, judged.rank, concat_ws(' ', operation, site) AS operation, size_bytes, count(*) AS calls, median_ns,
    count(*) FILTER (is_outlier) AS outliers,
    _total(least(duration_ns - median_ns, own_ns), is_outlier) AS excess_ns,
    max(duration_ns) FILTER (is_outlier) AS worst_ns,
    first(start_ts ORDER BY duration_ns DESC, start_ts) FILTER (is_outlier) AS worst_ts,
    first(if(2 * wait_ns > duration_ns - median_ns, nullif(last_rank, judged.rank), NULL) ORDER BY duration_ns DESC, start_ts)
        FILTER (is_outlier) AS last_rank,
    worker
FROM judged JOIN Trace USING (trace_id)
GROUP BY name, kind_id, worker, judged.rank, operation, site, size_bytes, median_ns
ORDER BY trace, excess_ns DESC, judged.rank, operation, size_bytes, kind_id
