-- How well does the kernel use each physical core that has a part in it?
--
-- The figures are of the kernel's window, so the runtime's time and an unused core do not lower them. FLOPs count
-- each product once, against the BF16 peak, so matmuls in fp32 reach a quarter at most: a slower type does not
-- pass for better use, as it does in the weighted figures of `roofline`.
--
-- @keywords per core, each core, MFU per core, FLOPs per core, kernel alone
-- @window
-- @column trace: The trace's name.
-- @column pcore_idx: The physical core.
-- @column kernel_ns: [ns] The time of the kernels.
-- @column flops: [FLOPs] The products of its matmuls, without transposes. Those in double-rate fp8 count half.
-- @column mfu: [fraction] That, over the peak of one core.
-- @per_trace
-- @needs Instruction, ExecutionInfo
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and give the NTFF.
WITH windows AS (
    SELECT trace_id, greatest(start_ts, kernel_start_ts) AS window_start, least(end_ts, kernel_end_ts) AS window_end
    FROM _frames($window)
    -- A JSON export has one execution, and does not say when it began.
    ASOF JOIN (SELECT *, coalesce(execution_start_ts, -(1::BIGINT << 62)) AS start_ts FROM ExecutionInfo) USING (trace_id, start_ts)
    WHERE kernel_end_ts > kernel_start_ts AND window_end > window_start
),
lengths AS (SELECT trace_id, sum(window_end - window_start)::BIGINT AS kernel_ns FROM windows GROUP BY trace_id),
turns AS (
    SELECT *, lead(window_start) OVER (PARTITION BY trace_id ORDER BY window_start) AS next_start FROM windows
),
-- An instruction is of the last window to start by its end. A join on slots of time finds that without the sort of ASOF.
slots AS (
    SELECT
        trace_id, min(window_start) AS first_ts, max(window_start) AS last_ts,
        greatest(min(next_start - window_start), (last_ts - first_ts) >> 16, 1) AS slot_ns
    FROM turns GROUP BY trace_id
),
slotted AS (
    SELECT
        trace_id, window_start, window_end, next_start,
        unnest(generate_series((window_start - first_ts) // slot_ns, (coalesce(next_start, last_ts) - first_ts) // slot_ns)) AS slot
    FROM turns JOIN slots USING (trace_id)
),
work AS (
    SELECT
        trace_id, coalesce(pcore_idx, 0) AS pcore_idx,
        _complete_sum(CASE
            WHEN opcode NOT LIKE 'MATMUL%' OR tensor_instruction_type = 'TRANSPOSE' THEN 0
            WHEN tensor_instruction_type IS NOT NULL THEN _window_part(
                -- The hardware makes four passes for a product in fp32.
                if(src2_dtype = 'fp32', coalesce(adjusted_flops // 4, raw_flops // 2), least(raw_flops, adjusted_flops)),
                start_ts, end_ts, window_start, window_end
            )
        END) AS flops
    FROM (
        SELECT
            trace_id, pcore_idx, opcode, tensor_instruction_type, src2_dtype, raw_flops, adjusted_flops, start_ts, end_ts,
            (least(end_ts, last_ts) - first_ts) // slot_ns AS slot
        FROM _real_instructions() JOIN slots USING (trace_id)
        WHERE is_runtime IS NOT TRUE AND opcode <> 'ACT_TABLE_LOAD' AND NOT _is_setup(opcode)
    )
    JOIN slotted USING (trace_id, slot)
    WHERE in_window(end_ts, window_start, next_start) AND start_ts < window_end
    GROUP BY ALL
)
SELECT name AS trace, pcore_idx, kernel_ns, flops, _ratio(flops * 1e9, core_peak * kernel_ns) AS mfu
FROM work JOIN lengths USING (trace_id) LEFT JOIN _hardware() USING (trace_id) JOIN Trace USING (trace_id)
WHERE NOT (is_sampled OR is_filtered)
ORDER BY trace, pcore_idx
