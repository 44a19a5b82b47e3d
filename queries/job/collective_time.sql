-- How much of each rank's time goes to collectives that no compute hides?
--
-- Compute is the engines of a device trace, the kernels of a framework trace, or its operators if it
-- has no device activity. A system trace does not show compute within an execution. The time looked at
-- is a device trace's executions; for a framework, that of `device_time`; and for a system trace, from
-- the first execution or collective to the last. A row is one device or core. A device's barriers are left
-- out. Where a trace has a summary of its collectives and no rows of them, the summary's figures are given.
--
-- @keywords exposed communication, not overlapped, communication overhead, hidden
-- @window
-- @column trace: The trace's name.
-- @column rank: Its rank in the job, if known.
-- @column time_ns: [ns] The time looked at.
-- @column collective_ns: [ns] With a collective under way.
-- @column exposed_ns: [ns] The part of that with no compute. NULL if compute was not recorded.
-- @column wait_ns: [ns] The part of collective_ns spent waiting for the last rank. NULL if none was matched.
-- @column operation: The operation that takes longest.
-- @column calls: [count] The collectives.
-- @column min_exposed_ns: [ns] For a summary, the least that can be exposed: collective_ns less all compute.
-- @column unmatched_ns: [ns] The part of collective_ns that was not matched on every rank of its group, and so
--     may hold more waiting.
-- @column last_trace: The trace that it waits for longest.
-- @column last_rank: That trace's rank.
-- @column worker: The device or process, in a trace that holds several.
-- @needs CcOp, SystemProfileEvents, Summary
-- @if_empty Give traces of a job that runs collectives: system profiles, framework traces, or the
--     vendor's export of a device profile.
WITH calls AS MATERIALIZED (
    SELECT *, clip_ns(end_ts - own_ns, start_ts + wait_ns, $start_ts, $end_ts) AS own_wait_ns
    FROM _collectives($window) WHERE NOT is_barrier
),
lanes AS MATERIALIZED (
    SELECT
        trace_id, lane, worker, max(rank) AS rank, sum(wait_ns)::BIGINT AS wait_ns, sum(calls)::BIGINT AS calls,
        sum(unmatched_ns)::BIGINT AS unmatched_ns, first(operation ORDER BY own_ns DESC, operation) AS operation
    FROM (
        SELECT
            trace_id, lane, worker, rank, operation, count(*) AS calls, sum(own_ns) AS own_ns, sum(own_wait_ns) AS wait_ns,
            _total(
                clip_ns(end_ts - own_ns, end_ts, $start_ts, $end_ts), coalesce(matched, 1) < coalesce(ranks, matched, 2)
            ) AS unmatched_ns
        FROM calls GROUP BY trace_id, lane, worker, rank, operation
    )
    GROUP BY trace_id, lane, worker
),
awaited AS (
    SELECT lane, name AS last_trace, last_rank
    FROM calls JOIN Trace ON Trace.trace_id = last_trace_id WHERE own_wait_ns > 0 GROUP BY lane, name, last_rank
    QUALIFY row_number() OVER (PARTITION BY lane ORDER BY sum(own_wait_ns) DESC, name, last_rank) = 1
),
-- Unlike `calls`, these include one that began before the window.
spans AS (
    SELECT lane, start_ts, end_ts
    FROM _recorded_collectives(NULL, NULL, NULL) SEMI JOIN lanes USING (lane) WHERE NOT is_barrier
),
talking AS (FROM clip_intervals('spans', $start_ts, $end_ts)),
computing AS MATERIALIZED (
    SELECT lane, start_ts, end_ts
    FROM _worker_spans() SEMI JOIN lanes USING (lane)
    WHERE if(device IS NULL, category = 'cpu_op' AND starts_with(name, 'aten::'), work_class = 'compute')
),
on_host AS (
    SELECT lane, clip_ns(min(start_ts), max(end_ts), $start_ts, $end_ts) AS time_ns
    FROM (
        FROM spans
        UNION ALL SELECT lane, run_start, run_end FROM calls
        UNION ALL SELECT _lane(trace_id, instance_id, process_id, nc_idx), start_ts, end_ts FROM Execution
    )
    GROUP BY lane
),
device AS MATERIALIZED (FROM _activity($window))
SELECT
    name AS trace, lanes.rank,
    coalesce(device.time_ns, on_host.time_ns) AS time_ns,
    coalesce(device.collective_ns, union_ns, 0) AS collective_ns,
    CASE
        WHEN kind = 'device' THEN exposed_collective_ns
        WHEN lane IN (SELECT lane FROM computing) THEN coalesce(union_ns, 0) - coalesce(overlap_ns, 0)
    END AS exposed_ns,
    wait_ns, operation, calls, NULL::BIGINT AS min_exposed_ns, unmatched_ns, last_trace, last_rank, worker
FROM lanes JOIN Trace USING (trace_id) JOIN on_host USING (lane) LEFT JOIN awaited USING (lane)
LEFT JOIN device USING (trace_id)
LEFT JOIN union_ns('talking', ['lane']) USING (lane)
LEFT JOIN overlap_ns('talking', 'computing', ['lane']) USING (lane)
UNION ALL BY NAME
SELECT
    name AS trace, rank, stated.time_ns, stated.collective_ns, calls, stated.collective_ns AS unmatched_ns,
    _saving(
        stated.collective_ns - coalesce(compute_ns, tensor_ns + vector_ns + scalar_ns + gpsimd_ns), stated.time_ns
    ) AS min_exposed_ns
FROM _stated_collectives($window) AS stated JOIN Trace USING (trace_id)
LEFT JOIN device USING (trace_id)
ORDER BY trace, rank, worker
