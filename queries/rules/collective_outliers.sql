-- Do a few collectives take far longer than the rest of their kind?
--
-- @title Collective outliers
-- @kind device, system, framework
-- @query collective_outliers
-- @param share DOUBLE = 0.01: [fraction] It fires when the outliers' time beyond their medians is this share of the time.
-- @column median_ns: [ns] The median of the kind with the most excess.
-- @column worst_ns: [ns] Its longest outlier.
-- @evidence {outliers} of {calls} calls of {place} took far longer than the median of {median_ns}.
--     [The longest took {worst_ns}, from start_ts {worst_at}.] [It waited for rank {last_rank}.]
-- @advice A rare slow collective is a pause on some rank, or congestion. Look at what the other ranks
--     did at that time: saving, logging, garbage collection or compiling.
-- @effort Medium: the pause must be found on another rank before it can be moved.
-- @trade_off Saving less often risks more lost work, and saving in the background takes host memory. Congestion
--     may be outside the job's control.
-- @needs CcOp, SystemProfileEvents
-- @if_empty It needs five or more collectives of one operation and size.
WITH kinds AS (
    SELECT *, sum(excess_ns) OVER (PARTITION BY trace, rank, worker) AS recoverable_ns
    FROM saved_collective_outliers
    -- A linked framework trace has the same collectives, with their names and sizes.
    WHERE trace NOT IN (
        SELECT s.name FROM _linked_frameworks() JOIN Trace AS s USING (trace_id)
        JOIN Trace AS f ON f.trace_id = framework_trace_id
        WHERE f.name IN (SELECT trace FROM saved_collective_outliers)
    )
)
SELECT
    trace, time_ns, recoverable_ns, outliers, calls, median_ns, worst_ns, worst_ts::VARCHAR AS worst_at, last_rank,
    outliers > 0 AND recoverable_ns >= $share * time_ns AS fired,
    operation || coalesce(' of ' || _size_text(size_bytes), '') || coalesce(' on ' || worker, '') AS place
FROM kinds JOIN (SELECT trace, max(time_ns) AS time_ns FROM saved_collective_time GROUP BY trace) USING (trace)
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY recoverable_ns DESC, excess_ns DESC, rank, operation, size_bytes) = 1
