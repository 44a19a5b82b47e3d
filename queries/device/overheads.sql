-- How long do the engines spend on work that a kernel can often do without?
--
-- The rules take their bounds from this where a trace cannot be replayed. A matmul can be of two kinds, and the
-- runtime's own instructions are left out where the trace marks them. Matmuls that are narrower than fp32 are
-- there for comparison.
--
-- @keywords time in fp32 matmuls, activation table loads, activation table reloads, ACT_TABLE_LOAD, GpSimd
--     address arithmetic, address calculation, indirect DMA, generating DMA descriptors, descriptor generation,
--     software DGE
-- @window
-- @column trace: The trace's name.
-- @column work: `transposes`, `fp32 matmuls`, `narrower matmuls`, `activation tables`, or GpSimd's `addresses` or `descriptors`.
-- @column instructions: [count] Those that reach into the window.
-- @column cores: [count] The physical cores that ran them.
-- @column active_ns: [ns] When at least one was running, on any physical core.
-- @column flops: [FLOPs] The raw FLOPs of those that are matmuls.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1). The kernel may have no such work.
WITH spans AS (
    SELECT
        trace_id, pcore_idx, greatest(start_ts, window_start) AS from_ts, least(end_ts, window_end) AS to_ts,
        -- An export may halve the raw FLOPs of fp32, but not the weighted ones.
        greatest(raw_flops, if(src2_dtype = 'fp32', adjusted_flops // 2, NULL)) AS flops,
        unnest([
            if(opcode LIKE 'MATMUL%' AND tensor_instruction_type = 'TRANSPOSE', 'transposes', NULL),
            CASE
                WHEN opcode LIKE 'MATMUL%' AND src2_dtype = 'fp32' THEN 'fp32 matmuls'
                WHEN opcode LIKE 'MATMUL%' AND src2_dtype IS NOT NULL THEN 'narrower matmuls'
                WHEN opcode = 'ACT_TABLE_LOAD' THEN 'activation tables'
                WHEN engine = 'GpSimd' AND opcode IN ('ALU_OP', 'MOVE', 'MOVE_SHAPE', 'TENSOR_LOAD', 'TENSOR_STORE') THEN 'addresses'
                WHEN engine = 'GpSimd' AND opcode LIKE 'DMA%' THEN 'descriptors'
            END
        ]) AS work
    FROM _real_instructions() JOIN _windows($window) USING (trace_id)
    WHERE is_runtime IS NOT TRUE AND to_ts > from_ts
),
covered AS (
    SELECT
        *, max(to_ts) OVER (
            PARTITION BY trace_id, work ORDER BY from_ts, to_ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS covered_ts
    FROM spans WHERE work IS NOT NULL
)
SELECT
    name AS trace, work, count(*) AS instructions, count(DISTINCT coalesce(pcore_idx, 0)) AS cores,
    sum(greatest(to_ts - greatest(from_ts, covered_ts), 0))::BIGINT AS active_ns,
    nullif(sum(flops), 0)::BIGINT AS flops
FROM covered JOIN Trace USING (trace_id)
GROUP BY name, work
ORDER BY trace, active_ns DESC, work
