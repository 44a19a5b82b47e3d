-- How many of each engine's instructions came from NKI kernels?
--
-- An instruction is NKI's if it has an NKI source line, and the compiler's if its debug information names
-- another origin. One with none is of unknown origin, and so is a `custom-call` without an NKI line,
-- which may be a kernel built without debug information. Waits and set-up instructions are left out.
--
-- @keywords hand-written, custom kernel, compiler-generated, fraction, share, origin
-- @window
-- @column trace: The trace's name.
-- @column engine: Tensor, Vector, Scalar or GpSimd, on both physical cores.
-- @column active_share: [fraction] The share of the time for which it was active.
-- @column instructions: [count] Those that started in the window.
-- @column nki_instructions: [count] Those from NKI. NULL if the origin of none is known.
-- @column unknown_instructions: [count] Those of unknown origin.
-- @column coverage: [fraction] NKI's share of all, which is a lower bound while some are unknown. NULL if most are.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model compiled with
--     XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and keep its NEFF.
WITH places AS (
    SELECT
        trace_id, engine, opcode, nki_source_location, bir_debug_info_source_location, layer, hlo_name,
        count(*) AS counted
    FROM _real_instructions() JOIN _windows($window) USING (trace_id)
    WHERE in_window(start_ts, window_start, window_end)
    GROUP BY ALL
),
origins AS (
    SELECT
        trace_id, engine, counted, coalesce(nki_source_location <> '', false) AS is_nki,
        NOT is_nki AND coalesce(
            regexp_matches(_known_name(hlo_name), '^%?custom[-_]call|[ =]custom-call\('),
            contains(_known_name(layer), 'custom-call'),
            _source_line(nki_source_location, bir_debug_info_source_location) IS NULL
        ) AS is_unknown
    FROM places
    WHERE engine IN ('Tensor', 'Vector', 'Scalar', 'GpSimd') AND NOT is_wait(opcode) AND NOT _is_setup(opcode)
),
counts AS (
    SELECT
        trace_id, engine, sum(counted)::BIGINT AS instructions,
        _total(counted, is_nki) AS nki, _total(counted, is_unknown) AS unknown_instructions
    FROM origins GROUP BY ALL
)
SELECT
    name AS trace, engine,
    _ratio(CASE engine
        WHEN 'Tensor' THEN tensor_ns WHEN 'Vector' THEN vector_ns WHEN 'Scalar' THEN scalar_ns ELSE gpsimd_ns
    END, time_ns) AS active_share,
    instructions, if(unknown_instructions < instructions, nki, NULL) AS nki_instructions, unknown_instructions,
    if(unknown_instructions <= instructions / 2, nki / instructions, NULL) AS coverage
FROM counts JOIN Trace USING (trace_id) LEFT JOIN _activity($window) USING (trace_id)
ORDER BY trace, engine
