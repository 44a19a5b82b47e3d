-- Do matmuls run in fp32 although the inputs are narrower?
--
-- The bound is three quarters of the time of the matmuls in fp32. Where the sizes of the inputs are unknown,
-- other matmuls must be narrower.
--
-- @title Matmuls in fp32
-- @query tiles
-- @param share DOUBLE = 0.1: [fraction] It fires when over this share of the matmuls' FLOPs are in fp32.
-- @on_path The inputs are narrower if they average at most 2.5 bytes an element. The replay makes the matmuls in
--     fp32 four times as fast, and such transposes twice.
-- @column fp32_share: [fraction] The share of the matmuls' FLOPs that are in fp32.
-- @column fp32_ns: [ns] The time of those matmuls.
-- @evidence {fp32_share} of the matmuls' FLOPs are in fp32.[{fired} They run at a quarter of the rate and take {fp32_ns},
--     though the kernel's data is narrower.][{is_wide} The inputs are that wide.]
-- @advice Give nisa.nc_matmul bf16 or fp16 operands: allocate the SBUF tiles that feed it with that dtype, so that
--     the nisa.activation or nisa.tensor_copy that writes them casts on the way. Outside NKI, compile with
--     --auto-cast=matmult.
-- @effort Low: the dtype of a few tiles.
-- @trade_off The operands are rounded to the narrower type, so check the accuracy. Sums in PSUM stay in fp32.
-- @if_empty It needs the matmuls' data types: give the NTFF, or a full export.
WITH matmuls AS (
    SELECT
        trace, _ratio(_total(flops, work = 'fp32 matmuls'), sum(flops)) AS fp32_share,
        _total(active_ns, work = 'fp32 matmuls') AS fp32_ns, bool_or(work = 'narrower matmuls') AS is_mixed
    FROM saved_overheads WHERE work LIKE '% matmuls' GROUP BY trace
),
inputs AS (
    SELECT name AS trace, sum(size) / sum(list_product(regexp_extract_all(shape, '\d+')::DOUBLE[])) <= 2.5 AS is_narrower
    FROM (SELECT trace_id, size, shape FROM TensorInfo WHERE type = 'IN' AND size > 0 AND regexp_matches(shape, '\d'))
    JOIN Trace USING (trace_id) GROUP BY name
)
SELECT
    trace, time_ns, if(raw_flops = 0, 0, matmuls.fp32_share) AS fp32_share, fp32_ns,
    raw_flops IS DISTINCT FROM 0 AND matmuls.fp32_share > $share AND coalesce(is_narrower, nullif(is_mixed, false)) AS fired,
    NOT is_narrower AS is_wide,
    _saving(fp32_ns * 0.75, time_ns) AS recoverable_ns,
    'Tensor MATMUL in fp32' AS place, 'Tensor' AS engine, 'MATMUL' AS opcode,
    if(matmuls.fp32_share > $share, 'It needs the types of the inputs: give the NTFF with its NEFF.', NULL) AS reason
FROM saved_roofline LEFT JOIN matmuls USING (trace) LEFT JOIN inputs USING (trace)
WHERE raw_flops = 0 OR matmuls.fp32_share IS NOT NULL
