-- Does the Tensor engine spend much of its work on transposes?
--
-- The bound is the time in which they run. A summary does not hold that, and gives no saving. It passes if the
-- engine does nothing else.
--
-- @title Transposes on the Tensor engine
-- @query transposes
-- @param share DOUBLE = 0.1: [fraction] It fires when transposes are over this share of the hardware's FLOPs, or of
--     the critical path.
-- @on_path The replay removes the transposes and their LDWEIGHTS. It passes if 99% of the FLOPs are transposes,
--     which are then the kernel's job.
-- @column transpose_share: [fraction] That share.
-- @column transpose_ns: [ns] When they ran.
-- @column raw_flops: [FLOPs] The hardware's FLOPs.
-- @evidence Transposes are {transpose_share} of the engine's {raw_flops}[, and take {transpose_ns}].[{is_job}
--     Transposing is the kernel's job.]
-- @advice Lay the operand out with its contraction axis on the partitions when it is made or stored. If a matmul
--     makes it, swap the stationary and moving operands of that nisa.nc_matmul. If it is loaded, use
--     nisa.dma_transpose.
-- @effort Low for weights, which can be transposed once beforehand; medium for results of other operations.
-- @trade_off Whatever else uses the tensor must follow its layout. A transposing load is slower than a plain
--     one, so it suits a kernel that DMA does not limit.
-- @if_empty It needs to know which matmuls are transposes: give the NTFF with its NEFF.
SELECT
    trace, time_ns, raw_flops,
    coalesce(_ratio(raw_transpose_flops, raw_flops), if(raw_flops = 0, 0, NULL)) AS transpose_share,
    transpose_share >= 0.99 AS is_job, transpose_share > $share AND NOT is_job AS fired, ran_ns AS transpose_ns,
    _saving(ran_ns, _tensor_slack(time_ns, dma_ns, other_engines_ns)) AS recoverable_ns,
    'Tensor' AS engine, 'MATMUL' AS opcode,
    source_line, if(source_line IS NULL, layer, NULL) AS layer,
    coalesce(source_line, 'layer ' || layer) AS place
FROM saved_roofline JOIN saved_bounds AS bounds USING (trace, time_ns) JOIN saved_overlap USING (trace, time_ns)
LEFT JOIN (SELECT trace, active_ns AS ran_ns FROM saved_overheads WHERE work = 'transposes') USING (trace)
LEFT JOIN (
    SELECT trace, source_line, layer FROM saved_transposes
    QUALIFY row_number() OVER (PARTITION BY trace ORDER BY transpose_flops DESC, source_line, layer) = 1
) USING (trace)
