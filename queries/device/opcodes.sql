-- Which opcodes take each engine's time?
--
-- Instructions overlap, within an engine's pipeline and across physical cores, so total_ns can
-- exceed the length of the trace, and the rows' active times do not add up. Semaphore waits are
-- idle time and come last.
--
-- @keywords instruction type, kind of instruction, instruction mix, slowest instructions, instruction count,
--     instructions that keep an engine busy, cycles, ISA, MATMUL, LDWEIGHTS, ACTIVATE, TENSOR_TENSOR,
--     TENSOR_SCALAR, TENSOR_REDUCE, COPY, CAST, MEMSET
-- @window
-- @column trace: The trace's name.
-- @column engine: Tensor, Vector, Scalar, GpSimd or Sync.
-- @column opcode: The operation. EVENT_SEMAPHORE is a wait.
-- @column instructions: [count] Instructions that started.
-- @column total_ns: [ns] Their summed durations.
-- @column active_ns: [ns] When at least one was running, on any physical core.
-- @column active_share: [fraction] That, over the length of the trace or window.
-- @per_trace
-- @needs Instruction, OpcodeSummary
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-instruction-trace.
WITH windows AS (FROM _windows($window)),
stored AS (
    -- Without a window, the stored totals spare a sort of every instruction.
    SELECT trace_id, engine, opcode, instruction_count, instruction_time_ns, active_time_ns
    FROM OpcodeSummary JOIN windows USING (trace_id)
    WHERE _is_whole(window_start, window_end)
),
remaining AS (FROM windows ANTI JOIN stored USING (trace_id)),
totals AS (FROM stored UNION ALL BY NAME FROM _opcode_totals('remaining'))
SELECT
    name AS trace,
    _engine_name(totals.engine) AS engine,
    opcode,
    instruction_count AS instructions,
    instruction_time_ns AS total_ns,
    active_time_ns AS active_ns,
    _ratio(active_time_ns, window_ns) AS active_share
FROM totals
JOIN Trace USING (trace_id)
LEFT JOIN _trace_window('windows') USING (trace_id)
ORDER BY trace, is_wait(opcode), active_ns DESC NULLS LAST, engine, opcode
