-- Does DMA run well below its peak while it is active?
--
-- The ideal is taken at the rate that AWS says a core sustains: 272 GB/s on Trn1 and Inf2, 368 on Trn2 and
-- 528 on Trn3. The bound is the DMA time beyond it, less the part that `small_dma` explains. The place is
-- the tensor that takes longest in a class of sizes that holds most of the transfer time.
--
-- @title Low DMA bandwidth
-- @query traffic
-- @param gap DOUBLE = 0.05: [fraction] It fires when transfers with runs under 2 KiB in HBM are this far below the
--     sustained rate or, for a bound, when the time beyond the ideal is this share of DMA time.
-- @param sustained DOUBLE = NULL: [fraction] The share of the peak that DMA can sustain. By default, AWS's figure for the chip.
-- @param slow_share DOUBLE = 0.5: [fraction] Only for bounds. Small and thin transfers are left out if they take
--     over this share of transfer time.
-- @on_path It finds transfers of over 64 KiB whose packets are slow: by `gap` if their runs in HBM are short, and
--     otherwise at 60% of the sustained rate or less. The replay moves them at that rate.
-- @column payload_bytes: [bytes] What was moved.
-- @column dma_ns: [ns] The time that it took.
-- @column bandwidth: [bytes/s] The rate.
-- @column peak_bandwidth: [bytes/s] The peak.
-- @column slow_share: [fraction] The share of transfer time that is left out.
-- @evidence DMA moves {payload_bytes} in {dma_ns}: {bandwidth}, against a peak of {peak_bandwidth}.[ The saving
--     leaves out small and thin transfers, which take {slow_share} of transfer time.]
-- @advice Keep all 16 DMA engines fed: spread each nisa.dma_copy over all 128 partitions, with 4 KiB or more of
--     contiguous HBM in each, and avoid gathers and nisa.dma_transpose where DMA is the limit.
-- @effort Medium: new access patterns, and perhaps a new layout of the tensor in HBM.
-- @trade_off Whatever else writes or reads the tensor must follow its layout. Rearranging it on the chip
--     instead costs engine time.
-- @if_empty It needs DMA packets and a known instance type.
WITH classes AS (
    SELECT * REPLACE (if(min_bytes < 256 << 10, slow_ns, 0) AS slow_ns), _ratio(total_ns, sum(total_ns) OVER (PARTITION BY trace)) AS time_share
    FROM saved_transfer_sizes SEMI JOIN (FROM saved_traffic WHERE coverage >= 0.95) USING (trace)
),
slow AS (
    SELECT trace, _ratio(sum(slow_ns), sum(total_ns)) AS slow_share
    FROM classes GROUP BY trace HAVING slow_share > $slow_share
),
longest AS (
    SELECT trace, tensor, source_line
    FROM classes JOIN saved_tensors USING (trace, tensor) WHERE time_share > 0.5 AND slow_ns = 0
)
SELECT
    trace, time_ns, payload_bytes, dma_ns, bandwidth, peak_bandwidth, slow_share,
    1 - bandwidth / coalesce($sustained * peak_bandwidth, sustained_bandwidth) >= $gap AS fired,
    _saving(dma_ns * (1 - bandwidth / coalesce($sustained * peak_bandwidth, sustained_bandwidth) - coalesce(slow_share, 0)), slack_ns)
        AS recoverable_ns,
    tensor, source_line, coalesce(_place('tensor ' || tensor, source_line), 'DMA engines') AS place
FROM saved_traffic LEFT JOIN slow USING (trace) LEFT JOIN longest USING (trace)
