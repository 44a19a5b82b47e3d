-- Do DMA and compute take turns?
--
-- The bound is the lesser of the time with only DMA and the time with only compute. Where most
-- of the traffic is needless, that share is left to `spills`, `reloads` and `excess_reads`: it is
-- better removed than hidden.
--
-- @title DMA not hidden behind compute
-- @query overlap
-- @param share DOUBLE = 0.1: [fraction] Only for bounds. It fires when the lesser is over this share of the time.
-- @param waste DOUBLE = 0.6: [fraction] Only for bounds. Traffic beyond moving each tensor once is left out if it
--     is over this share.
-- @on_path It finds loads on the critical path that wait for a buffer to come free, and not for data. The replay
--     drops those waits, as if every tile had a buffer.
-- @column needless_share: [fraction] That share, if so.
-- @column exposed_dma_ns: [ns] Data moves and nothing computes.
-- @column compute_only_ns: [ns] Something computes and no data moves.
-- @evidence For {exposed_dma_ns} data moves while nothing computes, and for {compute_only_ns} it is the other
--     way round.[ The saving leaves out the {needless_share} of HBM traffic that is spills or reloads.]
-- @advice Double-buffer: allocate the tile (nl.ndarray) inside the loop or alternate between two, and issue the
--     nisa.dma_copy of the next tile before computing on this one.
-- @effort Medium: a second buffer, and a loop that loads one tile ahead.
-- @trade_off The tile takes twice the SBUF, which can force smaller tiles or spills. The first load and the
--     last store stay exposed.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
WITH needless AS (
    SELECT trace, 1 - _ratio(necessary_bytes, hbm_read_bytes + hbm_write_bytes) AS needless_share
    FROM saved_traffic WHERE needless_share > $waste
)
SELECT
    trace, time_ns, exposed_dma_ns, compute_only_ns, needless_share,
    _saving(exposed_dma_ns * (1 - coalesce(needless_share, 0)), compute_only_ns) AS recoverable_ns,
    _saving(exposed_dma_ns, compute_only_ns) > $share * time_ns AS fired,
    'DMA engines' AS place
FROM saved_overlap LEFT JOIN needless USING (trace)
