-- Which rank keeps the others waiting, and what is it doing meanwhile?
--
-- The rank that comes last to a collective waits for nobody, so its collective is the shortest; no
-- clocks are compared. Collectives are matched by their position among those of one group, operation
-- and size, and only if every rank has as many. Broadcasts and sends are left out, as not every rank
-- waits in them. Where a trace does not record groups, all ranks count as one group.
--
-- A rank's delay is how much less time it spends in collectives than the median other rank. A step
-- is the framework's, else an execution, else the run's time for each collective.
-- A device's barriers count as collectives here, since the wait may fall in them. A straggler's time between collectives
-- is split by the causes of `device_gaps`, and compared with that of the least delayed rank.
--
-- @keywords slowest rank, slow worker, node, lagging, late, behind, holding up, imbalance
-- @window
-- @param share DOUBLE = 0.8: [fraction] A straggler's last_share or late_share is at least this.
-- @param step_share DOUBLE = 0.1: [fraction] And its step_delay_ns is at least this share of step_ns.
-- @column trace: The trace's name.
-- @column rank: Its rank in the job, if known.
-- @column ranks: [count] The most ranks that one of its collectives was matched on.
-- @column collectives: [count] Its matched collectives.
-- @column last_share: [fraction] The share of them that it came last to.
-- @column wait_ns: [ns] Its own wait in them for the last rank.
-- @column delay_ns: [ns] Its delay, in all; below 0 for an early rank. The greatest comes first.
-- @column steps: [count] Steps that hold these collectives.
-- @column late_share: [fraction] The share of them in which it has a delay. NULL with fewer than three.
-- @column step_delay_ns: [ns] Its median delay in a step.
-- @column step_ns: [ns] The median step.
-- @column time_ns: [ns] All these steps together, or a framework's whole run if that is longer.
-- @column is_straggler: Whether it is one. NULL with fewer than three collectives.
-- @column doing: For a straggler, the cause in which it spends the most extra time.
-- @column span: The span, or the engine of a device trace, that has the most of that extra time.
-- @column extra_ns: [ns] The extra time in that cause, in all.
-- @column worker: The device or process, in a trace that holds several.
-- @needs CcOp, SystemProfileEvents
-- @if_empty Give the traces of two or more ranks, over the same steps of one job.
WITH calls AS (FROM _collectives($window) WHERE matched IS NOT NULL),
steps AS (
    SELECT
        trace_id, calls.lane, worker, job, coalesce(step_ts, start_ts) AS step_start, max(step_ns) AS marked_ns,
        max(rank) AS rank, max(matched) AS ranks, count(*) AS collectives, count(*) FILTER (is_last) AS lasts,
        sum(wait_ns) AS wait_ns, sum(delay_ns) AS delay_ns, max(end_ts) AS last_ts,
        max(clip_ns(run_start, run_end, $start_ts, $end_ts)) AS run_ns,
        coalesce(marked_ns, last_ts - lag(last_ts) OVER (PARTITION BY calls.lane ORDER BY step_start)) AS length_ns
    FROM calls ASOF LEFT JOIN _lane_steps() AS marks ON calls.lane = marks.lane AND start_ts >= step_ts
    GROUP BY trace_id, calls.lane, worker, job, step_start
),
members AS (
    SELECT
        trace_id, lane, worker, job, max(rank) AS rank, max(ranks) AS ranks, sum(collectives)::BIGINT AS collectives,
        sum(lasts) / sum(collectives) AS last_share, sum(wait_ns)::BIGINT AS wait_ns,
        sum(delay_ns)::BIGINT AS delay_ns, count(*) AS steps,
        if(count(*) >= 3, avg((delay_ns > 0)::INTEGER), NULL) AS late_share,
        median(delay_ns::BIGINT) AS step_delay_ns,
        greatest(median(length_ns), if(count(marked_ns) = 0, max(run_ns) / count(*), NULL)) AS step_ns,
        greatest(avg(length_ns) * count(*), max(run_ns))::BIGINT AS time_ns,
        if(
            sum(collectives) >= 3,
            greatest(last_share, late_share) >= $share AND step_delay_ns >= $step_share * step_ns, NULL
        ) AS is_straggler,
        greatest(min(step_start), $start_ts) AS first_ts
    FROM steps GROUP BY trace_id, lane, worker, job
),
compared AS (
    SELECT lane, first(lane) OVER (PARTITION BY job ORDER BY delay_ns, rank, lane) AS model_lane
    FROM members QUALIFY is_straggler
),
between_calls AS (
    SELECT
        calls.trace_id, instance_id, process_id, nc_idx, lane, 0 AS tag, calls.start_ts AS end_ts,
        coalesce(max(calls.end_ts) OVER (
            PARTITION BY lane ORDER BY calls.start_ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ), first_ts) AS start_ts
    FROM calls JOIN members USING (lane)
    WHERE lane IN (SELECT unnest([lane, model_lane]) FROM compared)
),
on_host AS (FROM between_calls SEMI JOIN (FROM Trace WHERE kind <> 'device') USING (trace_id)),
spent AS (
    SELECT lane, cause, span, ns FROM _filled_by('on_host') WHERE cause <> 'other devices'
    UNION ALL
    SELECT lane, 'device work', engine || ' engine', max(ns)
    FROM (
        SELECT lane, _engine_name(engine) AS engine, pcore_idx, sum(clip_ns(start_ts, end_ts, first_ts, last_ts)) AS ns
        FROM ActiveTime JOIN (
            SELECT trace_id, lane, min(start_ts) AS first_ts, max(end_ts) AS last_ts FROM between_calls GROUP BY ALL
        ) USING (trace_id)
        GROUP BY ALL
    )
    GROUP BY ALL
),
extra AS (
    SELECT compared.lane, cause, span, sum(if(spent.lane = compared.lane, ns, -ns)) AS ns
    FROM compared JOIN spent ON spent.lane IN (compared.lane, model_lane)
    GROUP BY ALL
),
-- Engines work at once, so their extra times are not added.
blamed AS (
    SELECT
        lane, cause AS doing, first(span ORDER BY ns DESC, span) AS span,
        if(bool_and(span LIKE '% engine'), max(ns), sum(ns))::BIGINT AS extra_ns
    FROM extra GROUP BY lane, cause
    QUALIFY row_number() OVER (PARTITION BY lane ORDER BY extra_ns DESC, cause) = 1 AND extra_ns > 0
)
SELECT name AS trace, members.* EXCLUDE (trace_id, lane, worker, job, first_ts), doing, span, extra_ns, worker
FROM members LEFT JOIN blamed USING (lane) JOIN Trace USING (trace_id)
ORDER BY delay_ns DESC, trace, members.rank, lane
