-- Does the Tensor engine spend much of its work on transposes?
--
-- The saving is their share of its active time, by adjusted FLOPs where those are known.
--
-- @title Transposes on the Tensor engine
-- @query transposes
-- @param share DOUBLE = 0.1: [fraction] It fires when transposes are over this share of the hardware's FLOPs.
-- @on_path To be written.
-- @column transpose_share: [fraction] That share.
-- @column raw_flops: [FLOPs] The hardware's FLOPs.
-- @evidence Transposes are {transpose_share} of the engine's {raw_flops}.
-- @advice Lay the operand out with its contraction axis on the partitions when it is made or stored, swap
--     the operands of the matmul before it, or transpose during the load (dma_transpose).
-- @effort Low for weights, which can be transposed once beforehand; medium for results of other operations.
-- @trade_off Whatever else uses the tensor must follow its layout. A transposing load is slower than a plain
--     one, so it suits a kernel that DMA does not limit.
-- @if_empty It needs to know which matmuls are transposes: give the NTFF with its NEFF.
SELECT
    trace, time_ns, raw_flops,
    coalesce(_ratio(raw_transpose_flops, raw_flops), if(raw_flops = 0, 0, NULL)) AS transpose_share,
    transpose_share > $share AS fired,
    _saving(
        bounds.compute_ns * coalesce(_ratio(adjusted_transpose_flops, adjusted_flops), transpose_share),
        _tensor_slack(time_ns, dma_ns, other_engines_ns)
    ) AS recoverable_ns,
    source_line, if(source_line IS NULL, layer, NULL) AS layer,
    coalesce(source_line, 'layer ' || layer) AS place
FROM saved_roofline JOIN saved_bounds AS bounds USING (trace, time_ns) JOIN saved_overlap USING (trace, time_ns)
LEFT JOIN (
    SELECT trace, source_line, layer FROM saved_transposes
    QUALIFY row_number() OVER (PARTITION BY trace ORDER BY transpose_flops DESC, source_line, layer) = 1
) USING (trace)
