-- How much data moved, and how much of it was needed?
--
-- A spill is data that goes out to scratch space in HBM and comes back; each reload counts. Raw traces
-- and the vendor's tools 2.28 count one partition of what compute instructions read and write in SBUF.
--
-- @keywords HBM bytes, HBM traffic, DMA traffic, peak DMA bandwidth, total bytes, read, written, data movement,
--     necessary, minimum, excess, wasted, redundant, volume, spill bytes, spill save, spill reload
-- @window
-- @column trace: The trace's name.
-- @column time_ns: [ns] The time of the executions.
-- @column payload_bytes: [bytes] What DMA moved, without code and signals. From a summary, with them.
-- @column dma_ns: [ns] When data was moving. From a summary, code too.
-- @column bandwidth: [bytes/s] The rate in that time.
-- @column peak_bandwidth: [bytes/s] The peak of the DMA engines, given how the physical cores share the
--     traffic, or of HBM if that is less. From a summary, that of one core. On Trn1 and Inf2 it is
--     the 272 GB/s that a core sustains, which a short burst can pass.
-- @column transfers: [count] Transfers that the trace lists as starting.
-- @column mean_transfer_bytes: [bytes] Their mean size.
-- @column coverage: [fraction] What listed transfers moved, over payload_bytes. Under 95%, figures by transfer or tensor are partial.
-- @column hbm_read_bytes: [bytes] Read from HBM.
-- @column hbm_write_bytes: [bytes] Written to HBM.
-- @column input_bytes: [bytes] The size of the inputs and weights, once for each execution. NULL with
--     several models, or if the window cuts an execution.
-- @column necessary_bytes: [bytes] The same with the outputs.
-- @column spill_save_bytes: [bytes] Spilled.
-- @column spill_reload_bytes: [bytes] Brought back.
-- @column sbuf_read_bytes: [bytes] Read from SBUF.
-- @column sbuf_write_bytes: [bytes] Written to SBUF.
-- @column slack_ns: [ns] The most that better data movement can save: the time, less the busiest compute
--     engine's and the idle time at start-up.
-- @column sustained_bandwidth: [bytes/s] The part of peak_bandwidth that DMA can keep up, by AWS's figures.
-- @column code_fetch_ns: [ns] When DMA only fetched code. With dma_ns, it makes the summary's dma_active_time.
-- @per_trace
-- @needs Instruction, DmaPacket, Summary
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
WITH windows AS (FROM _windows($window)),
listed AS (
    SELECT
        trace_id, _total(1, is_start) AS transfers, sum(transfer_bytes) AS transfer_bytes,
        _ratio(_total(size, is_start), transfers) AS mean_transfer_bytes
    FROM _data_transfers('windows') GROUP BY trace_id
    UNION ALL
    SELECT trace_id, dma_transfer_count, dma_transfer_total_bytes, _ratio(dma_transfer_total_bytes, dma_transfer_count)
    FROM _own_summary() JOIN windows USING (trace_id) ANTI JOIN DmaPacketAggregated USING (trace_id)
    WHERE _is_whole(window_start, window_end)
)
SELECT
    trace, time_ns, payload_bytes, data_dma_ns AS dma_ns,
    _ratio(payload_bytes * 1e9, data_dma_ns) AS bandwidth,
    if(dma_peak > 0, least(dma_peak * coalesce(dma_cores, 1), hbm_peak), NULL) AS peak_bandwidth,
    transfers, mean_transfer_bytes,
    _ratio(coalesce(transfer_bytes, 0), payload_bytes) AS coverage,
    hbm_read_bytes, hbm_write_bytes, input_bytes, necessary_bytes, spill_save_bytes, spill_reload_bytes,
    sbuf_read_bytes, sbuf_write_bytes,
    greatest(time_ns - coalesce(busiest_engine_ns, 0) - coalesce(lead_in_idle_ns, 0), 0) AS slack_ns,
    peak_bandwidth * sustained_share AS sustained_bandwidth, code_fetch_ns
FROM _work($window)
LEFT JOIN _payload($window) USING (trace_id) LEFT JOIN listed USING (trace_id)
ORDER BY trace
