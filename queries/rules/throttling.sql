-- Is the Tensor engine throttled while it has work?
--
-- The bound is the time lost on the physical core that lost most. Caps of unknown depth add nothing to it,
-- and make the rule unknown if they could change its answer.
--
-- @title Tensor engine throttled
-- @query throttling
-- @param share DOUBLE = 0.01: [fraction] It fires when the time lost is over this share of the critical path or,
--     for a bound, of the time.
-- @on_path The replay runs the matmuls that started under a cap at the full rate.
-- @column throttled_ns: [ns] When a cap held.
-- @column throttled_active_ns: [ns] When the engine was active under one.
-- @column lowest_limit: [fraction] The lowest cap.
-- @evidence Caps hold for {throttled_ns}[, and the engine is active for {throttled_active_ns} of that][{fired}; the
--     lowest is {lowest_limit}].
-- @advice Trn2 and Trn3 halve the engine's rate for some microseconds after it has been under half used.
--     Issue nisa.nc_matmul back to back in long runs, with their data loaded beforehand.
-- @effort Medium: the matmuls must be grouped, and their loads moved ahead.
-- @trade_off A long run needs its operands in SBUF and room in PSUM for its results, and may leave the other
--     engines waiting.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
SELECT
    trace, time_ns, throttled_ns, throttled_active_ns, lowest_limit,
    CASE
        WHEN min_lost_ns > $share * time_ns THEN true WHEN min_lost_ns + unknown_active_ns <= $share * time_ns THEN false
    END AS fired,
    if(unknown_active_ns > 0, 'The engine was throttled, and the trace does not say by how much.', NULL) AS reason,
    _saving(min_lost_ns, _tensor_slack(time_ns, dma_ns, other_engines_ns)) AS recoverable_ns,
    'Tensor engine of physical core ' || pcore_idx AS place
FROM saved_throttling JOIN saved_overlap USING (trace) JOIN saved_bounds USING (trace, time_ns)
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY fired IS TRUE DESC, fired IS NULL DESC, min_lost_ns DESC, pcore_idx) = 1
