-- Does DMA run well below its peak while it is active?
--
-- The saving is the DMA time beyond what the peak would take, less the part that `small_dma` explains.
-- AWS measures about 85% of the peak as the best that can be sustained, so it is taken against that.
--
-- @title Low DMA bandwidth
-- @query traffic
-- @param gap DOUBLE = 0.05: [fraction] It fires when the time beyond the ideal is at least this share of DMA time.
-- @column payload_bytes: [bytes] What was moved.
-- @column dma_ns: [ns] The time that it took.
-- @column bandwidth: [bytes/s] The rate.
-- @column peak_bandwidth: [bytes/s] The peak.
-- @evidence DMA moves {payload_bytes} in {dma_ns}: {bandwidth}, against a peak of {peak_bandwidth}.
-- @advice Keep all 16 DMA engines fed: spread each transfer over all 128 partitions, read HBM in long
--     contiguous runs, and avoid gathers and transposing loads.
-- @if_empty It needs DMA packets and a known instance type.
SELECT
    trace, time_ns, payload_bytes, dma_ns, bandwidth, peak_bandwidth,
    1 - bandwidth / peak_bandwidth >= $gap AS fired,
    _saving(dma_ns * (1 - bandwidth / (0.85 * peak_bandwidth)) * (1 - coalesce(slow_share, 0)), slack_ns)
        AS recoverable_ns,
    'DMA engines' AS place
FROM saved_traffic
LEFT JOIN (
    SELECT trace, _ratio(sum(slow_ns), sum(total_ns)) AS slow_share
    FROM saved_transfer_sizes SEMI JOIN (FROM saved_traffic WHERE coverage >= 0.95) USING (trace)
    GROUP BY trace
) USING (trace)
