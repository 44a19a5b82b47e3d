-- The packets between {start} and {end}. Those of dynamic queues that are in no transfer get an id below -1,
-- by their turn: a DMA engine closes its share of each transfer with a write of 4 bytes to a semaphore.
SELECT
    coalesce(pcore_idx, 0) AS pcore_idx, queue_idx, queue_name, queue_type, engine_idx, start_ts, end_ts, transfer_bytes,
    transfer_bytes = 4 AND coalesce(crc = 30181, true) AS closes,
    queue_type LIKE '%dynamic' AND listed.id IS NULL AS is_regrouped,
    CASE WHEN is_regrouped THEN -2 - ((coalesce(pcore_idx, 0) * 256 + queue_idx)::BIGINT << 40) - coalesce(sum(closes::INTEGER) OVER (
        PARTITION BY coalesce(pcore_idx, 0), queue_idx, engine_idx ORDER BY start_ts, end_ts, closes
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), 0)::BIGINT ELSE listed.id END AS packet_aggregation_id
FROM _kernel_packets() AS packets
LEFT JOIN (SELECT DISTINCT id FROM DmaPacketAggregated WHERE start_ts < {end} AND end_ts >= {start}) AS listed
    ON listed.id = packets.packet_aggregation_id
WHERE start_ts >= {start} AND start_ts < {end}
