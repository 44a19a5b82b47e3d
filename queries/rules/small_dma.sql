-- Are transfers too small to reach full bandwidth?
--
-- The saving is the small and thin transfers' share of the DMA time beyond what the peak would take.
--
-- @title Small DMA transfers
-- @query transfer_sizes
-- @param mean_bytes BIGINT = 32768: [bytes] It fires when the mean transfer is smaller than this.
-- @param thin_share DOUBLE = 0.5: [fraction] Or when over this share of the bytes moves at under 4 KiB for each partition.
-- @column transfers: [count] Transfers.
-- @column mean_transfer_bytes: [bytes] Their mean size.
-- @column thin: [fraction] The share of bytes in thin transfers.
-- @column bandwidth: [bytes/s] The rate while data moves.
-- @column peak_bandwidth: [bytes/s] The peak.
-- @evidence {transfers} transfers average {mean_transfer_bytes}[, and {thin} of the bytes move at under 4 KiB
--     for each partition].[ They reach {bandwidth} of {peak_bandwidth}.]
-- @advice Move more in each transfer: use all 128 partitions, with at least 4 KiB of contiguous bytes in each.
-- @if_empty It needs named transfers: give the NTFF with its NEFF, or capture with NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.
WITH sizes AS (
    SELECT
        trace, sum(thin_share * share) / sum(share) FILTER (thin_share IS NOT NULL) AS thin,
        _ratio(sum(slow_ns), sum(total_ns)) AS slow_share, first(tensor ORDER BY slow_ns DESC, min_bytes) AS tensor
    FROM saved_transfer_sizes GROUP BY trace
)
SELECT
    trace, time_ns, transfers, mean_transfer_bytes, thin, bandwidth, peak_bandwidth,
    if(coverage >= 0.95, mean_transfer_bytes < $mean_bytes OR thin > $thin_share, NULL) AS fired,
    _saving(dma_ns * (1 - bandwidth / peak_bandwidth) * coalesce(slow_share, 1), slack_ns) AS recoverable_ns,
    _place('tensor ' || tensor, source_line) AS place
FROM saved_traffic LEFT JOIN sizes USING (trace)
LEFT JOIN (SELECT trace, tensor, source_line FROM saved_tensors) USING (trace, tensor)
