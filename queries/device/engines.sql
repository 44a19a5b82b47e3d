-- How busy was each compute engine?
--
-- An engine is active while it runs anything but a semaphore wait. Two paired physical cores each
-- have their own engines: active_ns is the time when either was active, as in the vendor's summary,
-- and can look full while one core idles. A trace that is only a summary shows its stored figures.
--
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @param execution BIGINT = NULL: Only this execution of each trace, counted from 0.
-- @column trace: The trace's name.
-- @column engine: Tensor, Vector, Scalar, GpSimd or Sync. The busiest comes first.
-- @column active_ns: [ns] When it was active on any physical core.
-- @column active_share: [fraction] That, over the length of the trace or window.
-- @column pcore0_ns: [ns] When it was active on physical core 0.
-- @column pcore1_ns: [ns] The same for core 1. NULL if the trace shows no such core.
-- @column instructions: [count] Instructions that started, waits included.
-- @per_trace
-- @needs ActiveTime, Instruction, Summary
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-instruction-trace.
WITH windows AS (FROM _windows($start_ts, $end_ts, $execution)),
spans AS NOT MATERIALIZED (FROM _engine_spans()),
-- Sorting by one number is quicker than sorting by the names.
keyed AS NOT MATERIALIZED (SELECT hash(trace_id, engine) AS key, start_ts, end_ts FROM _within('spans', 'windows')),
edges AS (FROM _edges('keyed')),
unions AS (SELECT key, _enclosed_ns(ts, is_end) AS union_ns FROM _outer_edges('edges') GROUP BY key),
-- The rows of one engine on one core are disjoint, so a sum is their union.
per_core AS (
    SELECT trace_id, engine, max(ns) FILTER (pcore_idx = 0) AS pcore0_ns, max(ns) FILTER (pcore_idx = 1) AS pcore1_ns
    FROM (
        SELECT trace_id, engine, pcore_idx, sum(clip_ns(start_ts, end_ts, window_start, window_end)) AS ns
        FROM spans JOIN windows USING (trace_id) GROUP BY ALL
    )
    GROUP BY ALL
),
counts AS (
    SELECT
        trace_id, engine,
        _total(1, in_window(start_ts, window_start, window_end)) AS instructions,
        bool_or(pcore_idx = 0) AS has_pcore0,
        bool_or(pcore_idx = 1) AS has_pcore1,
        bool_or(end_ts IS NOT NULL) AS is_timed
    FROM Instruction JOIN windows USING (trace_id)
    WHERE engine IS NOT NULL
    GROUP BY ALL
),
measured AS (
    SELECT
        trace_id, engine, instructions, window_ns,
        coalesce(union_ns, if(is_timed IS NOT FALSE, 0, NULL)) AS active_ns,
        coalesce(pcore0_ns, if(bool_or(has_pcore0) OVER per_trace, active_ns * 0, NULL)) AS core0,
        coalesce(pcore1_ns, if(bool_or(has_pcore1) OVER per_trace, active_ns * 0, NULL)) AS core1
    FROM per_core
    FULL JOIN counts USING (trace_id, engine)
    LEFT JOIN unions ON key = hash(trace_id, engine)
    LEFT JOIN _trace_window('windows') USING (trace_id)
    WINDOW per_trace AS (PARTITION BY trace_id)
),
stored AS (
    SELECT trace_id, engine, instructions, seconds * 1e9 AS active_ns, total_time * 1e9 AS window_ns
    FROM (FROM _own_summary() JOIN windows USING (trace_id) ANTI JOIN measured USING (trace_id))
    UNPIVOT INCLUDE NULLS ((seconds, instructions) FOR engine IN (
        (tensor_engine_active_time, tensor_engine_instruction_count) AS 'Tensor',
        (vector_engine_active_time, vector_engine_instruction_count) AS 'Vector',
        (scalar_engine_active_time, scalar_engine_instruction_count) AS 'Scalar',
        (gpsimd_engine_active_time, gpsimd_engine_instruction_count) AS 'GpSimd',
        (sync_engine_active_time, sync_engine_instruction_count) AS 'Sync'
    ))
    WHERE _is_whole(window_start, window_end) AND coalesce(seconds, instructions) IS NOT NULL
)
SELECT
    name AS trace,
    engine,
    try_cast(figures.active_ns AS BIGINT) AS active_ns,
    _ratio(figures.active_ns, window_ns) AS active_share,
    core0::BIGINT AS pcore0_ns,
    core1::BIGINT AS pcore1_ns,
    instructions
FROM (FROM measured UNION ALL BY NAME FROM stored) AS figures JOIN Trace USING (trace_id)
ORDER BY trace, active_ns DESC NULLS LAST, engine
