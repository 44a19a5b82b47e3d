-- What shapes are the matmuls' tiles, and how much of the array do they fill?
--
-- The Tensor engine holds a stationary tile of K by M, up to 128 by 128, and streams N columns through
-- it. Its throughput falls in proportion to the fill. A small N costs little down to about 64. The shape is
-- that of InstructionAccess, and is NULL where that does not give it. An FP32 matmul runs as two.
--
-- @keywords tiling, tile size, dimensions, contraction dimension, partition dimension, free dimension, 128x128,
--     128 partitions, padding, full PE array, stationary, moving
-- @window
-- @param top BIGINT = 100: [count] Rows for each trace; the commonest come first.
-- @column trace: The trace's name.
-- @column k: [count] The contraction: the array's rows in use.
-- @column m: [count] The stationary tile's other side: the array's columns in use.
-- @column n: [count] The moving tile's other side. NULL in the modes that pack several values in a cell.
-- @column dtype: The moving tile's data type.
-- @column is_transpose: Whether they only rearrange data. NULL if the trace does not say.
-- @column fill: [fraction] K/128 times M/128.
-- @column matmuls: [count] How many started in the window.
-- @column flops: [FLOPs] The raw FLOPs that such matmuls did in the window.
-- @column share: [fraction] That, of all the trace's matmuls in the window.
-- @column source_line: `file:line`; NULL without debug information.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model that has matmuls.
WITH windows AS (FROM _windows($window)),
places AS (
    SELECT
        trace_id, static_id, nki_source_location, bir_debug_info_source_location, is_transpose,
        count_if(is_start) AS matmuls, _complete_sum(raw_flops) AS flops
    FROM _window_instructions('windows', with_bytes := false)
    WHERE opcode = 'MATMUL' AND counted
    GROUP BY ALL
),
shapes AS (
    SELECT
        trace_id, static_id, moving.partition_end - moving.partition_start + 1 AS k,
        result.partition_end - result.partition_start + 1 AS m,
        -- A mode that packs several values in a cell reads more elements than it writes.
        if(moving.elements = result.elements, moving.elements, NULL) AS n, replace(moving.dtype, 'bf16', 'bfloat16') AS dtype
    FROM (SELECT DISTINCT trace_id, static_id FROM places)
    LEFT JOIN (FROM InstructionAccess WHERE operand = 'src') AS moving USING (trace_id, static_id)
    LEFT JOIN (FROM InstructionAccess WHERE operand = 'dst') AS result USING (trace_id, static_id)
),
tiles AS (
    SELECT
        trace_id, k::BIGINT AS k, m::BIGINT AS m, n, dtype, is_transpose,
        _source_line(nki_source_location, bir_debug_info_source_location) AS source_line,
        sum(matmuls)::BIGINT AS matmuls, _complete_sum(flops) AS flops
    FROM places LEFT JOIN shapes USING (trace_id, static_id)
    GROUP BY ALL
),
totals AS (SELECT trace_id, _complete_sum(flops) AS all_flops FROM tiles GROUP BY trace_id)
SELECT
    name AS trace, k, m, n, dtype, is_transpose,
    CASE WHEN k IS NOT NULL THEN least(k / 128, 1) * least(m / 128, 1) END AS fill,
    matmuls, flops, _ratio(flops, all_flops) AS share, source_line
FROM tiles JOIN totals USING (trace_id) JOIN Trace USING (trace_id)
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY matmuls DESC, k, m, n, dtype, is_transpose, source_line) <= $top
ORDER BY trace, matmuls DESC, k, m, n, dtype, is_transpose, source_line
