WITH packets AS (
    SELECT pcore_idx, start_ts, end_ts, transfer_bytes AS bytes FROM DmaPacket WHERE is_host_device_dma IS NOT TRUE
)
FROM _throughput_series('packets') ORDER BY pcore_idx, "timestamp"
