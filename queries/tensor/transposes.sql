-- Which source lines make the Tensor engine transpose?
--
-- A transpose is a matmul that only rearranges data. FLOPs are raw, as recorded. Transposes by DMA
-- or by the Vector engine are not here. A trace that does not say which matmuls are transposes has no rows.
--
-- @keywords layout, rearrange, permute, wasted FLOPs, overhead, transpose time
-- @window
-- @param top BIGINT = 20: [count] How many rows to show for each trace.
-- @column trace: The trace's name.
-- @column source_line: `file:line`; NULL without debug information.
-- @column layer: The place in the model, with `*` for indices; NULL without debug information.
-- @column transpose_flops: [FLOPs] The work of its transposes.
-- @column share: [fraction] That, of all the trace's hardware FLOPs in the window.
-- @column transposes: [count] How many such matmuls started in the window.
-- @column flops: [FLOPs] All the work of this line and layer, with the transposes.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
WITH places AS (
    SELECT
        trace_id, source_line, _without_indices(layer) AS layer,
        _complete_sum(transpose_flops) AS transpose_flops,
        sum(transposes)::BIGINT AS transposes, _complete_sum(flops) AS flops
    FROM _place_work($window)
    GROUP BY ALL
),
totals AS (SELECT trace_id, _complete_sum(flops) AS hardware_flops FROM places GROUP BY trace_id)
SELECT
    name AS trace, source_line, layer, transpose_flops,
    _ratio(transpose_flops, hardware_flops) AS share, transposes, flops
FROM places JOIN totals USING (trace_id) JOIN Trace USING (trace_id)
WHERE transposes > 0 OR transpose_flops > 0
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY transpose_flops DESC, source_line, layer) <= $top
ORDER BY trace, transpose_flops DESC, source_line, layer
