-- How busy was each compute engine?
--
-- An engine is active while it runs anything but a semaphore wait. Two paired physical cores each
-- have their own engines: active_ns is the time when either was active, as in the vendor's summary,
-- and can look full while one core idles. A trace that is only a summary shows its stored figures.
--
-- @keywords engine utilisation, utilisation, busy Tensor, active time, how long active, percent of the time,
--     idle, busy engine, busiest, busier, kept busy, underused, saturated, used, per engine
-- @window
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
WITH windows AS (FROM _windows($window)),
-- Without a window, a large trace has its totals from the ingest.
kept AS (FROM EngineSummary SEMI JOIN (FROM windows WHERE _is_whole(window_start, window_end)) USING (trace_id)),
remaining AS (FROM windows ANTI JOIN kept USING (trace_id)),
measured AS (FROM kept UNION ALL BY NAME FROM _engine_totals('remaining')),
stored AS (
    SELECT
        trace_id, engine, instructions AS instruction_count, try_cast(seconds * 1e9 AS BIGINT) AS active_time_ns,
        _ratio(seconds * 1e9, total_time * 1e9) AS active_time_percent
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
    active_time_ns AS active_ns,
    active_time_percent AS active_share,
    pcore0_active_time_ns AS pcore0_ns,
    pcore1_active_time_ns AS pcore1_ns,
    instruction_count AS instructions
FROM (FROM measured UNION ALL BY NAME FROM stored) AS figures JOIN Trace USING (trace_id)
ORDER BY trace, active_ns DESC NULLS LAST, engine
