-- The instructions that begin between {start} and {end}.
SELECT
    id, start_ts, end_ts, coalesce(pcore_idx, 0)::INTEGER AS core, engine AS unit,
    engine_instance_idx::INTEGER AS lane, opcode, pc::INTEGER AS pc, static_id, is_runtime,
    _source_line(nki_source_location, bir_debug_info_source_location) AS source_line, _known_name(layer) AS layer,
    contains(tensor_instruction_type, 'TRANSPOSE') AS is_transpose, coalesce(src2_dtype, src1_dtype) AS dtype,
    partition_dimension::INTEGER AS partitions, free_dimension AS elements, raw_flops, adjusted_flops
FROM _real_instructions() WHERE start_ts >= {start} AND start_ts < {end} AND end_ts >= start_ts
ORDER BY start_ts, end_ts, core, unit, pc, id
