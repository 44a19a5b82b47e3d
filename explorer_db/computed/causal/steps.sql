-- The instructions and then the transfers that begin between {start} and {end}.
WITH ran AS (FROM _real_instructions() WHERE start_ts >= {start} AND start_ts < {end} AND end_ts >= start_ts),
triggers AS (
    SELECT out_id AS id, max(in_id) AS trigger_id FROM Flow
    WHERE in_table = 'Instruction' AND out_table = 'DmaPacketAggregated' AND coalesce(dependency_type, 'trigger') ILIKE '%trigger'
        AND in_id IN (SELECT id FROM ran)
    GROUP BY out_id
),
moved AS (
    SELECT
        *, contains(dest, 'SB') AND NOT contains(source, 'SB') AS is_load,
        contains(source, 'SB') AND NOT contains(dest, 'SB') AS is_store
    FROM _kernel_transfers() LEFT JOIN triggers USING (id)
    WHERE start_ts >= {start} AND start_ts < {end} AND end_ts >= start_ts AND queue_type IS DISTINCT FROM 'instruction'
)
SELECT
    false AS is_transfer, id, start_ts, end_ts, coalesce(pcore_idx, 0)::INTEGER AS core, engine AS unit,
    engine_instance_idx::INTEGER AS lane, opcode, pc::INTEGER AS pc, static_id, is_runtime,
    _source_line(nki_source_location, bir_debug_info_source_location) AS source_line, _known_name(layer) AS layer,
    contains(tensor_instruction_type, 'TRANSPOSE') AS is_transpose, coalesce(src2_dtype, src1_dtype) AS dtype,
    partition_dimension::INTEGER AS partitions, free_dimension AS elements, raw_flops, adjusted_flops
FROM ran
UNION ALL BY NAME
SELECT
    true AS is_transfer, id, start_ts, end_ts, coalesce(pcore_idx, 0)::INTEGER AS core, 'DMA' AS unit,
    queue_idx::INTEGER AS lane, queue_type, trigger_id, _tensor_name(variable) AS tensor,
    try_cast(regexp_extract(semaphore_id, '\d+') AS INTEGER) AS semaphore, is_load, is_store, transfer_bytes,
    coalesce(read_bytes, transfer_bytes) AS read_bytes,
    contains(concat(source, dest), 'VIRTUAL') AS is_scratch,
    nullif(if(is_store, read_num_sbuf_partitions, write_num_sbuf_partitions), 0) AS partitions,
    try_cast(regexp_extract(if(is_store, write_shape, read_shape), '\d+') AS BIGINT) AS run_bytes
FROM moved
ORDER BY is_transfer, start_ts, end_ts, core, unit, pc, id
