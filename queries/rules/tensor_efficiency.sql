-- Does the Tensor engine do little useful work while it is active?
--
-- The bound is its active time beyond what the peak would take, less what `transposes` and
-- `throttling` explain.
--
-- @title Tensor engine busy but not useful
-- @query tiles
-- @param efficiency DOUBLE = 0.5: [fraction] It fires when tiles fill no more than this share of the array or, for
--     a bound, when useful FLOPs are under this share of what its active time could deliver, throttling aside.
-- @on_path It finds matmuls that leave rows or columns of the array empty, or whose N is under 64, which takes
--     as long as 64. The replay speeds each up as if it were packed with others to fill the array and that time. For
--     a short N that is a bound, as it needs more rows to batch.
-- @column active_efficiency: [fraction] That share.
-- @column lost_share: [fraction] The share of its active time that throttling costs.
-- @column fill: [fraction] How much of the array the commonest tile fills.
-- @evidence [{has_work}While active it delivers {active_efficiency} of its peak, transposes not counted.][{is_throttled} Throttling
--     costs it {lost_share}.][{fired} Its commonest tile, {tile}, fills {fill} of the array.][{is_unused}There are no matmuls but transposes.]
-- @advice [{is_narrow}Fill the array: make the contraction (K) and the stationary side (M) of nisa.nc_matmul 128 each,
--     or run small matmuls side by side with its tile_size and tile_position. Where M is far less than N, as
--     for a vector, swap the operands: the stationary one loads up to four times as fast.]
--     [{is_short}Stream more through each loaded tile: N can be up to 512, so batch rows into the moving operand.]
--     [{is_full}The tiles are full, so keep them coming: issue matmuls back to back, with their operands already in SBUF.]
-- @effort [{is_narrow}High: small matmuls must be packed together, or their operands laid out anew.]
--     [{is_short}Medium: rows or requests must be batched.]
--     [{is_full}Medium: operands must be loaded further ahead.]
-- @trade_off [{is_narrow}Padding fills the array with no useful work, so the gain needs real rows or heads to
--     pack. Swapping the operands transposes the result.]
--     [{is_short}Batching delays each request.]
--     [{is_full}Operands that are loaded ahead take more SBUF.]
-- @if_empty It needs to know which matmuls are transposes: give the NTFF with its NEFF.
WITH commonest AS (
    SELECT trace, format('K={} M={} N={}', k, m, n) AS tile, fill, n, source_line
    FROM saved_tiles WHERE k IS NOT NULL AND is_transpose IS NOT TRUE
    QUALIFY row_number() OVER (PARTITION BY trace ORDER BY matmuls DESC, k, m, n, source_line) = 1
),
throttled AS (
    SELECT
        trace, max(min_lost_ns) AS lost_ns, nullif(_ratio(sum(min_lost_ns), sum(active_ns)), 0) AS lost_share,
        _ratio(sum(unknown_active_ns), sum(active_ns)) AS unknown_share
    FROM saved_throttling GROUP BY trace
)
SELECT
    trace, time_ns, active_efficiency, lost_share, tile, fill,
    raw_flops > raw_transpose_flops AS has_work, NOT has_work AS is_unused, lost_share >= 0.05 AS is_throttled,
    fill < 1 AS is_narrow, n < 256 AS is_short, (is_narrow OR is_short) IS NOT TRUE AS is_full,
    has_work AND active_efficiency < $efficiency * (1 - coalesce(lost_share, 0)) AS is_low,
    is_low AND active_efficiency >= $efficiency * (1 - coalesce(lost_share, 0) - unknown_share) AS may_be_throttled,
    if(may_be_throttled, NULL, is_low) AS fired,
    _saving(
        bounds.compute_ns * (1 - active_efficiency - _ratio(adjusted_transpose_flops, adjusted_flops)) - coalesce(lost_ns, 0),
        _tensor_slack(time_ns, dma_ns, other_engines_ns)
    ) AS recoverable_ns,
    source_line, _place('matmuls of ' || tile, source_line) AS place,
    CASE
        WHEN may_be_throttled THEN 'The engine was throttled, and the trace does not say by how much.'
        WHEN has_work THEN 'It needs instructions and their data types: give the NTFF, or a full export.'
    END AS reason
FROM saved_roofline JOIN saved_bounds AS bounds USING (trace, time_ns) JOIN saved_overlap USING (trace, time_ns)
LEFT JOIN commonest USING (trace) LEFT JOIN throttled USING (trace)
