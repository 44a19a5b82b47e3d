-- How much time does each operator, kernel or runtime call take in one step or execution?
--
-- It counts the spans that start from the end of warm-up to the end of the last step of a framework
-- trace, or of the last execution of a system trace. A trace without either is counted whole. Threads
-- and devices run side by side, so the rows can add up to more than a step. The steps of several processes
-- are averaged.
--
-- @keywords per step, per execution
-- @column trace: The trace's name.
-- @column side: `host` or `device` for a framework's spans, or `runtime`.
-- @column name: The span's name. The steps' own time is `(step, outside any operator)`.
-- @column category: The kind of span, as the framework names it.
-- @column may_wait: Whether its time can be a wait for other ranks, threads or the device.
-- @column repetitions: [count] The steps or executions counted. NULL without any.
-- @column self_ns: [ns] Its time in one of them, on average, without that of what it called.
-- @per_trace
-- @needs SystemProfileEvents
-- @if_empty Add a framework trace, or capture a system profile with NEURON_RT_INSPECT_ENABLE=1.
WITH steady AS (
    SELECT
        trace_id, count(*) AS repetitions, min(begin_ts) AS host_start, max(coalesce(host_end, end_ts)) AS host_end,
        min(start_ts) AS device_start, max(end_ts) AS device_end
    FROM _repetitions() WHERE NOT is_warm_up GROUP BY trace_id
),
spans AS (
    SELECT trace_id, side, name, category, step IS NOT NULL AS is_step, work_class, start_ts, self_ns
    FROM _framework_spans() WHERE side IS NOT NULL
    UNION ALL
    SELECT trace_id, 'runtime', name, NULL, false, NULL, start_ts, self_ns
    FROM SystemProfileEvents WHERE trace_event_source = 'neuron_rt'
),
totals AS (
    SELECT
        trace_id, side, name, is_step, repetitions, min(category) AS category,
        bool_or(work_class = 'collective') AS is_collective, sum(self_ns) AS self_ns
    FROM spans LEFT JOIN steady USING (trace_id)
    WHERE if(side = 'device', in_window(start_ts, device_start, device_end), in_window(start_ts, host_start, host_end))
    GROUP BY ALL
)
SELECT
    Trace.name AS trace, side,
    if(is_step, '(step, outside any operator)', _stable_name(totals.name)) AS name,
    min(category) AS category,
    bool_or(is_step OR is_collective IS TRUE OR regexp_matches(totals.name, '(?i)wait|synchroniz|barrier')) AS may_wait,
    repetitions,
    sum(self_ns) / coalesce(repetitions, 1) AS self_ns
FROM totals JOIN Trace USING (trace_id)
GROUP BY 1, 2, 3, repetitions
ORDER BY trace, self_ns DESC NULLS LAST, side, 3
