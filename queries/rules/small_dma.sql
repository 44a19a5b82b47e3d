-- Are transfers too small to reach full bandwidth?
--
-- The bound is the DMA time beyond what the best sustained rate would take, up to the small and thin
-- transfers' share of DMA time.
--
-- @title Small DMA transfers
-- @query transfer_sizes
-- @param mean_bytes BIGINT = 32768: [bytes] A transfer is small under this size or 256 KiB, whichever is more. For
--     a bound, it fires when the mean transfer is smaller than this.
-- @param slow_share DOUBLE = 0.5: [fraction] Only for bounds. It also fires when over this share of transfer time
--     is in those under 32 KiB, or under both 256 KiB and 4 KiB for each partition.
-- @param sustained DOUBLE = NULL: [fraction] Only for bounds. The share of the peak that DMA can sustain. By
--     default, AWS's figure for the chip.
-- @on_path It finds small transfers of which four or more could be one: those of a tensor, a direction and a queue.
--     The replay merges them up to 512 KiB, so that fewer instructions start them, and moves them at the sustained
--     rate.
-- @column transfers: [count] Transfers.
-- @column mean_transfer_bytes: [bytes] Their mean size.
-- @column thin: [fraction] The share of bytes in thin transfers.
-- @column slow_share: [fraction] The share of transfer time in small or thin ones.
-- @column bandwidth: [bytes/s] The rate while data moves.
-- @column peak_bandwidth: [bytes/s] The peak.
-- @evidence {transfers} transfers average {mean_transfer_bytes}[, and {thin} of the bytes move at under 4 KiB
--     for each partition].[{fired} Small or thin ones take {slow_share} of transfer time.][ DMA reaches {bandwidth}
--     of {peak_bandwidth}.]
-- @advice Move more with each nisa.dma_copy: load several tiles at once and slice them in SBUF. Aim for all 128
--     partitions, with at least 4 KiB of contiguous bytes in each.
-- @effort Low if neighbouring tiles can be moved together; medium if the tensor needs a new layout.
-- @trade_off Larger transfers need larger buffers in SBUF, and compute waits longer for the first of them.
-- @if_empty It needs named transfers: give the NTFF with its NEFF, or capture with NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.
WITH sizes AS (
    SELECT
        trace, sum(thin_share * share) / sum(share) FILTER (thin_share IS NOT NULL) AS thin,
        _ratio(sum(slow_ns), sum(total_ns)) AS slow_share, first(tensor ORDER BY slow_ns DESC, min_bytes) AS tensor
    -- Transfers of 256 KiB and more gain nothing by growing.
    FROM (SELECT * REPLACE (if(min_bytes < 256 << 10, slow_ns, 0) AS slow_ns) FROM saved_transfer_sizes) GROUP BY trace
)
SELECT
    trace, time_ns, transfers, mean_transfer_bytes, thin, slow_share, bandwidth, peak_bandwidth,
    CASE
        WHEN coverage >= 0.95 AND (mean_transfer_bytes < $mean_bytes OR slow_share > $slow_share) THEN true
        WHEN coverage >= 0.95 AND thin IS NOT NULL THEN false
    END AS fired,
    _saving(
        dma_ns * (1 - bandwidth / coalesce($sustained * peak_bandwidth, sustained_bandwidth)), least(dma_ns * slow_share, slack_ns)
    ) AS recoverable_ns,
    tensor, source_line, _place('tensor ' || tensor, source_line) AS place
FROM saved_traffic LEFT JOIN sizes USING (trace)
LEFT JOIN (SELECT trace, tensor, source_line FROM saved_tensors) USING (trace, tensor)
