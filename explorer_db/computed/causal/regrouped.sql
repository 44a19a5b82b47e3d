-- Rows like those of transfers.sql, for the transfers that packets.sql makes. A queue's k-th transfer is that of
-- its engine's k-th DMA instruction. A queue has none unless the counts and all the known sizes agree.
WITH made AS (
    SELECT
        packet_aggregation_id AS id, pcore_idx AS core, queue_idx, any_value(queue_type) AS queue_type,
        any_value(queue_name) AS queue_name, min(start_ts) AS start_ts, max(end_ts) AS end_ts,
        coalesce(sum(transfer_bytes) FILTER (NOT closes), 0)::BIGINT AS transfer_bytes,
        countif(closes) = count(DISTINCT engine_idx) AS is_closed,
        row_number() OVER (PARTITION BY core, queue_idx ORDER BY id DESC) AS turn,
        count(*) OVER (PARTITION BY core, queue_idx) AS transfers
    FROM ({packets}) WHERE is_regrouped GROUP BY id, core, queue_idx
),
owners AS (
    SELECT coalesce(pcore_idx, 0) AS core, idx AS queue_idx, min(_queue_engine(name)) AS owner FROM DmaQueuesInfo GROUP BY ALL
),
started AS (
    SELECT
        id AS trigger_id, coalesce(pcore_idx, 0) AS core, engine, hbm_read_bytes, hbm_write_bytes, sbuf_write_bytes,
        {sizes}, coalesce(nullif(coalesce(hbm_write_bytes, 0) + coalesce(sbuf_write_bytes, 0), 0), write_size) AS written,
        row_number() OVER (PARTITION BY core, engine ORDER BY start_ts, pc) AS turn,
        count(*) OVER (PARTITION BY core, engine) AS transfers, start_ts AS trigger_ts
    FROM _real_instructions() WHERE start_ts >= {start} AND start_ts < {end} AND opcode IN {opcodes}
),
agreed AS (
    SELECT *, coalesce(hbm_read_bytes > 0 AND sbuf_write_bytes > 0, false) AS is_load, coalesce(hbm_write_bytes > 0 AND coalesce(hbm_read_bytes, 0) = 0, false) AS is_store
    FROM made LEFT JOIN owners USING (core, queue_idx) JOIN started USING (core, turn, transfers)
    WHERE coalesce(engine = coalesce(_queue_engine(queue_name), owner), (engine = 'GpSimd') = (queue_type = 'software_dynamic'))
    QUALIFY bool_and(is_closed AND trigger_ts <= start_ts AND coalesce(written = transfer_bytes, true)) OVER (PARTITION BY core, queue_idx, engine)
)
SELECT
    true AS is_transfer, true AS is_regrouped, id, start_ts, end_ts, core::INTEGER AS core, 'DMA' AS unit, queue_idx::INTEGER AS lane,
    queue_type, trigger_id, is_load, is_store, transfer_bytes,
    coalesce(read_size, nullif(hbm_read_bytes, 0), transfer_bytes) AS read_bytes, if(is_store, write_run, read_run) AS run_bytes
FROM agreed
QUALIFY count(*) OVER (PARTITION BY id) = 1 AND count(*) OVER (PARTITION BY trigger_id) = 1
