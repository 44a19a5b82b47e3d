-- The transfers that begin between {start} and {end}. An edge of Flow names each one's trigger. An export may
-- give only the trigger's time, which serves if a single instruction that can be one began then.
WITH ran AS (
    SELECT id, coalesce(pcore_idx, 0) AS core, start_ts, opcode FROM _real_instructions() WHERE start_ts >= {start} AND start_ts < {end}
),
by_edge AS (
    SELECT out_id AS id, max(in_id) AS edge_id FROM Flow
    WHERE in_table = 'Instruction' AND out_table = 'DmaPacketAggregated' AND coalesce(dependency_type, 'trigger') ILIKE '%trigger'
        AND in_id IN (SELECT id FROM ran)
    GROUP BY out_id
),
by_time AS (
    SELECT core, start_ts AS trigger, min(id) AS timed_id FROM ran WHERE opcode = 'WRITE' OR contains(opcode, 'DMA')
    GROUP BY ALL HAVING count(*) = 1
),
moved AS (
    SELECT
        *, coalesce(pcore_idx, 0) AS core, contains(dest, 'SB') AND NOT contains(source, 'SB') AS is_load,
        contains(source, 'SB') AND NOT contains(dest, 'SB') AS is_store
    FROM _kernel_transfers()
    WHERE start_ts >= {start} AND start_ts < {end} AND end_ts >= start_ts AND queue_type IS DISTINCT FROM 'instruction'
)
SELECT
    true AS is_transfer, false AS is_regrouped, id, start_ts, end_ts, core::INTEGER AS core, 'DMA' AS unit,
    queue_idx::INTEGER AS lane, queue_type, coalesce(edge_id, timed_id) AS trigger_id, _tensor_name(variable) AS tensor,
    try_cast(regexp_extract(semaphore_id, '\d+') AS INTEGER) AS semaphore, is_load, is_store, transfer_bytes,
    coalesce(read_bytes, transfer_bytes) AS read_bytes,
    -- A broadcast's outermost step is 0.
    if(regexp_matches(read_steps, '\b0\]+$'), try_cast(regexp_extract(read_shape, '(\d+)\]+$', 1) AS BIGINT), 1) AS copies,
    contains(concat(source, dest), 'VIRTUAL') AS is_scratch,
    nullif(if(is_store, read_num_sbuf_partitions, write_num_sbuf_partitions), 0)::INTEGER AS partitions,
    try_cast(regexp_extract(if(is_store, write_shape, read_shape), '\d+') AS BIGINT) AS run_bytes
FROM moved LEFT JOIN by_edge USING (id) LEFT JOIN by_time USING (core, trigger)
ORDER BY start_ts, end_ts, core, id
