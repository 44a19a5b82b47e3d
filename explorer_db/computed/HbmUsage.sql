-- A transfer's HBM bytes are shared among its packets by size, rounded so that the shares add up exactly. Where
-- its endpoints are unknown, one of them is taken to be HBM.
WITH sized AS (
    SELECT
        packet.pcore_idx, start_ts, end_ts, packet.transfer_bytes AS size, hbm_bytes IS NULL AS is_estimate,
        coalesce(hbm_bytes, transfer.transfer_bytes)::HUGEINT AS whole,
        sum(size) OVER (siblings ORDER BY start_ts, packet.id ROWS UNBOUNDED PRECEDING) AS so_far,
        -- An ingest's window may have left out some of the packets.
        greatest(sum(size) OVER siblings, transfer.transfer_bytes, 1) AS total
    FROM _kernel_packets() AS packet JOIN _hbm_transfers() AS transfer ON transfer.id = packet_aggregation_id
    WINDOW siblings AS (PARTITION BY packet_aggregation_id)
),
packets AS (
    SELECT pcore_idx, start_ts, end_ts, (whole * so_far // total - whole * (so_far - size) // total)::BIGINT AS bytes, is_estimate
    FROM sized
    UNION ALL
    SELECT pcore_idx, start_ts, end_ts, transfer_bytes, true
    FROM _kernel_packets() AS packet ANTI JOIN DmaPacketAggregated AS transfer ON transfer.id = packet_aggregation_id
    WHERE _is_payload(queue_type, transfer_bytes)
)
SELECT *, (SELECT bool_or(is_estimate) FROM packets) AS is_estimate
FROM _throughput_series('packets')
ORDER BY pcore_idx, "timestamp"
