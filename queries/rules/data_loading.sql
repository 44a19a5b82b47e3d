-- Do steps wait for their data?
--
-- Where the device is traced, only the loading during which it is idle counts. If the loading makes
-- this rank a straggler, the saving is counted there.
--
-- @title Data loading
-- @kind framework
-- @query steps
-- @param share DOUBLE = 0.1: [fraction] It fires when waiting for data is this share of the steps' time.
-- @column loading_ns: [ns] Data loading in the median step.
-- @column step_ns: [ns] The median step.
-- @column idle_ns: [ns] The device's idle time during loading, in all.
-- @column lost_share: [fraction] The wait for data, over the steps' time.
-- @verdict [{fired}Limited by input: waiting for data takes {lost_share} of {time_ns}.]
-- @evidence Loading data takes {loading_ns} of the median step's {step_ns}. [In all, the device is idle for {idle_ns} meanwhile.]
--     [{is_straggler}This is why the rank is late, so the saving is counted under the straggler.]
-- @advice Load the next batch while this one runs: raise the DataLoader's num_workers and prefetch_factor,
--     and decode or tokenise ahead of time.
-- @effort Low for the loader's settings; medium for preparing data ahead of time.
-- @trade_off Each worker takes a CPU and holds its batches in host memory. Prepared data takes storage, and
--     fixes any random augmentation.
-- @if_empty It needs marked steps with a DataLoader, or a span named like data_load.
WITH loading AS (
    SELECT
        trace, worker, sum(duration_ns) AS time_ns, sum(data_loading_ns) AS total_ns,
        median(data_loading_ns) AS loading_ns, median(duration_ns) AS step_ns
    FROM saved_steps WHERE data_loading_ns IS NOT NULL GROUP BY trace, worker
),
-- The gaps of a linked framework trace are listed under its system trace.
owners AS (
    SELECT f.name AS trace, hash(s.name, k.instance_id, k.process_id) AS process
    FROM _linked_frameworks() AS k JOIN Trace AS s USING (trace_id) JOIN Trace AS f ON f.trace_id = framework_trace_id
    UNION ALL
    SELECT trace, hash(trace, instance_id, process_id) FROM saved_device_use
),
cores AS (
    SELECT hash(trace, instance_id, process_id) AS process, worker AS device, _total(idle_ns, cause = 'data loading') AS idle_ns
    FROM saved_device_gaps GROUP BY trace, instance_id, process_id, nc_idx, worker
),
idle AS (
    SELECT
        trace, worker AS loader,
        coalesce(max(idle_ns) FILTER (starts_with(device || ' ', worker || ' ') IS NOT FALSE), 0) AS idle_ns
    FROM loading JOIN owners USING (trace) LEFT JOIN cores USING (process) GROUP BY trace, worker
)
SELECT
    trace, time_ns, loading_ns, step_ns, idle_ns,
    _ratio(least(idle_ns, total_ns), time_ns) AS lost_share,
    lost_share >= $share AS fired,
    is_straggler,
    if(is_straggler, NULL, least(idle_ns, total_ns)) AS recoverable_ns,
    'the input pipeline' || coalesce(' of ' || worker, '') AS place
FROM loading LEFT JOIN (SELECT trace AS idler, loader, idle_ns FROM idle) ON idler = trace AND loader IS NOT DISTINCT FROM worker
LEFT JOIN (SELECT trace AS late, worker AS device, is_straggler FROM saved_stragglers WHERE doing = 'data loading')
    ON late = trace AND starts_with(device || ' ', worker || ' ') IS NOT FALSE
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY lost_share DESC, worker) = 1
