-- Which framework operators take the time?
--
-- Spans nest, so only self_ns adds up. As in PyTorch's own table, an only child that has its
-- parent's name is the same call, and all steps are one row. A span belongs whole to the window
-- that holds its start.
--
-- @keywords PyTorch, torch, JAX, aten, op, self time, kernels, functions
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @param side VARCHAR = host: `host` for operators, or `device` for kernels and copies.
-- @param category VARCHAR = NULL: Only spans of this category, such as cpu_op.
-- @column trace: The trace's name.
-- @column name: The operator. The most self time comes first.
-- @column category: The kind of span, as the framework names it.
-- @column calls: [count] How often it ran.
-- @column total_ns: [ns] Its time, with that of what it called.
-- @column self_ns: [ns] Its time without that.
-- @column self_share: [fraction] That, over the self time of all the rows of its trace and worker.
-- @column max_ns: [ns] The longest call.
-- @column worker: The device or process, in a trace that holds several.
-- @per_trace
-- @needs SystemProfileEvents
-- @if_empty Add a framework trace: the trace.json of torch.profiler, or the .xplane.pb of
--     jax.profiler.
WITH spans AS (
    SELECT
        trace_id, id, parent_id, name, category, start_ts, duration_ns, self_ns,
        if(side = 'host', host_label, worker) AS worker
    FROM _worker_spans()
    WHERE side = lower($side) AND category IS DISTINCT FROM 'cpu_instant_event'
),
only_children AS (
    SELECT trace_id, parent_id AS id, any_value(id) AS child_id, any_value(name) AS name
    FROM spans
    WHERE parent_id IS NOT NULL
    GROUP BY trace_id, parent_id
    HAVING count(*) = 1
),
repeats AS (
    SELECT trace_id, child_id AS id, true AS is_repeat
    FROM only_children SEMI JOIN spans USING (trace_id, id, name)
),
totals AS (
    SELECT
        trace_id,
        if(starts_with(name, 'ProfilerStep#'), 'ProfilerStep*', name) AS operator,
        category,
        worker,
        count(*) FILTER (is_repeat IS NULL) AS calls,
        (sum(duration_ns) FILTER (is_repeat IS NULL))::BIGINT AS total_ns,
        sum(self_ns)::BIGINT AS self_ns,
        max(duration_ns) AS max_ns
    FROM spans LEFT JOIN repeats USING (trace_id, id)
    WHERE in_window(start_ts, $start_ts, $end_ts) AND ($category IS NULL OR category = $category)
    GROUP BY ALL
)
SELECT
    name AS trace, operator AS name, category, calls, total_ns, self_ns,
    _ratio(self_ns, sum(self_ns) OVER (PARTITION BY trace_id, worker)) AS self_share,
    max_ns, worker
FROM totals JOIN Trace USING (trace_id)
ORDER BY trace, self_ns DESC NULLS LAST, operator, category, worker
