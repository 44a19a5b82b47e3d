-- How long does one execution or step take, and how much does that vary?
--
-- A row is one model on one core, or the steps of a framework's process, timed as in `steps`.
-- A system trace has a second row for
-- the time from one execution's start to the next one's, which includes the host's work between them.
-- The first of several is warm-up, and is in no other column.
--
-- A device trace that does not say when its executions ran, such as a JSON export or a summary, has one
-- row for its whole length. That is NULL if it is known only from events and some of those are missing.
--
-- With `kernel`, a device trace's time is that of its kernel, or NULL where that is unknown.
--
-- @keywords variance, run-to-run variation, latency jitter, spread, quartiles, noise, repeatable
-- @window kernel
-- @column trace: The trace's name.
-- @column nc_idx: The logical core, in a system trace.
-- @column model: The NEFF's file name, with `*` for hashes and long numbers. Models that share it are
--     numbered in the order of their first executions. In a framework trace of several processes, which one.
-- @column measure: `execution`, `kernel`, `step`, `start to start` or `whole trace`.
-- @column repetitions: [count] Executions or steps. NULL if the trace does not say.
-- @column median_ns: [ns] The median time of one.
-- @column min_ns: [ns] The shortest.
-- @column q1_ns: [ns] The lower quartile.
-- @column q3_ns: [ns] The upper quartile.
-- @column max_ns: [ns] The longest.
-- @column warm_up_ns: [ns] The one set apart.
-- @column typical_ts: [ns] When the one of median time began; of two, the shorter.
-- @per_trace
-- @needs ExecutionInfo, Execution, SystemProfileEvents, Summary, Instruction
-- @if_empty Capture a device or system profile (NEURON_RT_INSPECT_ENABLE=1), or a framework trace
--     that marks its steps.
WITH samples AS (
    SELECT
        trace_id, instance_id, process_id, repeated.nc_idx, graph, start_ts, is_warm_up,
        unnest([CASE WHEN kind = 'framework' THEN 'step' WHEN kind = 'device' AND $kernel THEN 'kernel' ELSE 'execution' END, 'start to start']) AS measure,
        unnest([duration_ns, if(kind = 'system', period_ns, NULL)]) AS ns
    FROM _repetitions($kernel) AS repeated JOIN (SELECT trace_id, kind FROM Trace) USING (trace_id)
),
models AS (
    SELECT
        trace_id, instance_id, process_id, nc_idx, _stable_name(parse_filename(graph)) AS stable, graph, measure,
        min(start_ts) AS first_ts,
        count(*) FILTER (NOT is_warm_up) AS repetitions,
        median(ns) FILTER (NOT is_warm_up) AS median_ns,
        min(ns) FILTER (NOT is_warm_up) AS min_ns,
        quantile_cont(ns, 0.25) FILTER (NOT is_warm_up) AS q1_ns,
        quantile_cont(ns, 0.75) FILTER (NOT is_warm_up) AS q3_ns,
        max(ns) FILTER (NOT is_warm_up) AS max_ns,
        max(ns) FILTER (is_warm_up) AS warm_up_ns,
        (list(start_ts ORDER BY ns, start_ts) FILTER (NOT is_warm_up))[(repetitions + 1) // 2] AS typical_ts
    FROM samples
    WHERE ns IS NOT NULL
    GROUP BY trace_id, instance_id, process_id, nc_idx, graph, measure
),
uncounted AS (
    SELECT trace_id, is_sampled FROM Trace ANTI JOIN models USING (trace_id) WHERE kind = 'device'
),
windows AS (FROM _whole((SELECT list(trace_id) FROM uncounted))),
stated AS (
    SELECT trace_id, max(total_time) * 1e9 AS stated_ns
    FROM _own_summary() WHERE total_time > 0 AND isfinite(total_time) GROUP BY trace_id
),
figures AS (
    SELECT
        *, _model_label(stable, dense_rank() OVER (alike ORDER BY first_ts, graph), count(DISTINCT graph) OVER alike) AS model
    FROM models
    WHERE repetitions > 0
    WINDOW alike AS (PARTITION BY trace_id, instance_id, process_id, nc_idx, stable)
    UNION ALL BY NAME
    -- Cut to whole nanoseconds, as the times of a raw trace are.
    SELECT
        trace_id, if($kernel, 'kernel', 'whole trace') AS measure,
        if($kernel, NULL, nullif(floor(round(coalesce(stated_ns, if(is_sampled, NULL, window_ns)), 4)), 0)) AS median_ns
    FROM uncounted LEFT JOIN stated USING (trace_id) LEFT JOIN _trace_window('windows') USING (trace_id)
)
SELECT
    name AS trace, figures.nc_idx, model, measure, repetitions, median_ns, min_ns, q1_ns, q3_ns, max_ns,
    warm_up_ns, typical_ts
FROM figures JOIN Trace USING (trace_id)
ORDER BY trace, figures.nc_idx, first_ts, model, measure
