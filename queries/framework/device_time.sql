-- How much of each rank's time is the device computing, doing something else, or idle?
--
-- A row is one device, and its three shares add up to 1. Without a window, the time runs from the first
-- work of any of the trace's devices to the last; if that is under 90% of the steps (or, without steps,
-- of the operators), it covers those too. A Neuron execution is all compute here, since the framework
-- does not see the collectives inside it. A run on CPUs has only its collectives.
--
-- @keywords GPU, accelerator, temporal breakdown, compute versus non-compute, per rank, PyTorch trace
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @column trace: The trace's name.
-- @column rank: Its rank in the job.
-- @column window_ns: [ns] The time looked at.
-- @column idle_share: [fraction] With nothing under way.
-- @column compute_share: [fraction] With a compute kernel running.
-- @column non_compute_share: [fraction] With only collectives, copies or other work under way.
-- @column collective_ns: [ns] With a collective under way.
-- @column overlap_share: [fraction] The part of that which compute hides. NULL without collectives.
-- @column worker: The device or process, in a trace that holds several.
-- @per_trace rank, trace
-- @needs SystemProfileEvents
-- @if_empty Add a framework trace with device activity: list the device among torch.profiler's
--     activities.
WITH extents AS (
    SELECT trace_id, min(start_ts) AS first_ts, max(end_ts) AS last_ts FROM _framework_spans() GROUP BY trace_id
),
work AS MATERIALIZED (SELECT lane, work_class, start_ts, end_ts FROM _worker_spans() WHERE work_class IS NOT NULL),
clipped AS (FROM clip_intervals('work', $start_ts, $end_ts)),
merged AS MATERIALIZED (FROM merge_intervals('clipped', ['lane', 'work_class'])),
computing AS (FROM merged WHERE work_class = 'compute'),
communicating AS (FROM merged WHERE work_class = 'collective'),
classes AS (
    SELECT
        lane,
        sum(end_ts - start_ts) FILTER (work_class = 'compute') AS compute_ns,
        sum(end_ts - start_ts) FILTER (work_class = 'collective') AS collective_ns
    FROM merged
    GROUP BY lane
),
figures AS (
    SELECT
        trace_id, rank, worker, host_turn, device_turn,
        clip_ns(coalesce($start_ts, run_start), coalesce($end_ts, run_end), first_ts, last_ts) AS window_ns,
        if(device IS NULL, NULL, coalesce(union_ns, 0)) AS busy,
        if(device IS NULL, NULL, coalesce(compute_ns, 0)) AS compute,
        if(device IS NULL, NULL, coalesce(overlap_ns, 0)) AS hidden,
        coalesce(collective_ns, 0)::BIGINT AS collective
    FROM _workers(NULL, NULL, NULL) SEMI JOIN work USING (lane) JOIN extents USING (trace_id)
    LEFT JOIN classes USING (lane)
    LEFT JOIN union_ns('merged', ['lane']) USING (lane)
    LEFT JOIN overlap_ns('computing', 'communicating', ['lane']) USING (lane)
)
SELECT
    name AS trace,
    figures.rank,
    window_ns,
    _ratio(window_ns - busy, window_ns) AS idle_share,
    _ratio(compute, window_ns) AS compute_share,
    _ratio(busy - compute, window_ns) AS non_compute_share,
    collective AS collective_ns,
    _ratio(hidden, collective) AS overlap_share,
    worker
FROM figures JOIN Trace USING (trace_id)
ORDER BY figures.rank, trace, host_turn, device_turn
