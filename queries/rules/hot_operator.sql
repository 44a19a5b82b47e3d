-- In a trace without device activity, does one operator take most of the host's time?
--
-- Annotations, Python's calls, data loading, collectives and waits are not operators. Threads are added
-- together, so the share is of traced work and not of elapsed time.
--
-- @title One operator dominates
-- @kind framework
-- @query operators
-- @param share DOUBLE = 0.5: [fraction] It fires when one operator has this share of all self time.
-- @column self_ns: [ns] The self time of the operator that has the most.
-- @column self_share: [fraction] That, over the self time of all spans.
-- @column step_ns: [ns] The median step.
-- @column calls: [count] How often it ran.
-- @verdict No device activity is traced. [The median step takes {step_ns}.] The costliest operator
--     on the host is {place}, with {self_share} of the self time.
-- @evidence {place} takes {self_ns} in {calls} calls, without what it calls: {self_share} of all self time.
-- @advice Call it less often or on less data, or move it to the device. If the job does use a device, list it among
--     the profiler's activities.
-- @effort Medium: a change to the model's code.
-- @trade_off On the device it needs compiling, and its inputs and results may have to be copied each time.
-- @if_empty It is for framework traces that have operators and no device activity.
WITH marks AS (
    SELECT DISTINCT Trace.name AS trace, spans.name FROM _framework_spans() AS spans JOIN Trace USING (trace_id)
    WHERE step IS NOT NULL
)
SELECT
    trace, name || coalesce(' in ' || o.worker, '') AS place, calls, self_ns, self_share, step_ns, self_share >= $share AS fired
FROM saved_operators AS o ANTI JOIN marks USING (trace, name)
LEFT JOIN (
    SELECT trace AS stepped, worker, median(duration_ns) AS step_ns FROM saved_steps GROUP BY ALL
) AS s ON stepped = trace AND s.worker IS NOT DISTINCT FROM o.worker
WHERE self_ns > 0 AND NOT _is_data_loading(name) AND coalesce(category, '') NOT IN ('user_annotation', 'python_function')
    AND NOT regexp_matches(name, '^(gloo:|ProfilerStep|\$)|(?i:wait)')
    AND trace NOT IN (
        SELECT Trace.name FROM _framework_spans() JOIN Trace USING (trace_id) WHERE side = 'device'
        UNION ALL SELECT name FROM Trace JOIN _linked_frameworks() ON Trace.trace_id = framework_trace_id
    )
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY self_ns DESC, name) = 1
