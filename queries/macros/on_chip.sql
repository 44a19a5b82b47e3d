-- The bytes in one partition of each trace's SBUF, by AWS's figures; NULL for another chip.
CREATE OR REPLACE MACRO _sbuf_sizes() AS TABLE
    WITH _sizes(family, hbm_peak, partition_bytes) AS (
        VALUES ('inf2', 410e9, 196_608), ('trn1', 410e9, 196_608), ('trn2', 716e9, 229_376), ('trn3', 1178e9, 262_144)
    )
    SELECT trace_id, max(partition_bytes)::BIGINT AS partition_bytes
    FROM Metadata LEFT JOIN _sizes
        ON if(nullif(instance_type, '') IS NULL, hbm_ddr_bandwidth = hbm_peak, starts_with(instance_type, family))
    GROUP BY trace_id;

-- Whether an instruction reaches neither SBUF nor PSUM. The runtime's own loads and stores of registers do not.
CREATE OR REPLACE MACRO _is_without_tensors(opcode_name, is_inserted) AS
    CASE
        WHEN opcode_name IN ('TENSOR_LOAD', 'TENSOR_STORE') THEN is_inserted IS NOT FALSE
        ELSE _is_setup(opcode_name) OR coalesce(opcode_name IN (
            'ACT_TABLE_LOAD', 'ALU_OP', 'BRANCH_PREFETCH_HINT', 'ENGINE_NOP', 'HALT', 'HINT', 'INSTRUCTION_FLUSH',
            'LOAD_MASK_SELECT', 'LOAD_POOL_ARGUMENT', 'MOVE', 'MOVE_SHAPE', 'PE_MANAGE_SEED', 'PE_REG_WRITE', 'POLL_SEM',
            'REG_SHUFFLE', 'TEST_EVENT_SEM', 'UCODE_CONFIG'
        ), false)
    END;

-- The innermost lists of bracketed text, as lists of numbers.
CREATE OR REPLACE MACRO _number_lists(listed) AS
    list_transform(
        regexp_extract_all(listed, '\[([^\[\]]+)\]', 1),
        lambda items: TRY_CAST(regexp_extract_all(items, '[^, ]+') AS INTEGER[])::BIGINT[]
    );

-- A row for each descriptor of `sides`, which have the `places`, `offsets`, `shapes` and `strides` of one side of a
-- transfer as text. Its addresses are NULL unless that places it in SBUF, whose partitions lie 262,144 apart.
CREATE OR REPLACE MACRO _descriptor_ranges(sides) AS TABLE
    WITH _descriptors AS (
        SELECT
            * EXCLUDE (places, offsets, shapes, strides), _endpoint_memory(places) AS memory,
            unnest(coalesce(nullif(flatten(_number_lists(offsets)), []), [NULL])) AS origin,
            unnest(_number_lists(shapes)) AS sizes, unnest(_number_lists(strides)) AS steps
        FROM query_table(sides)
    ),
    _moves AS (
        SELECT
            * EXCLUDE (sizes, steps),
            list_transform(sizes, lambda size, axis: (size - 1)::HUGEINT * (steps[axis] // 262_144)) AS across,
            list_transform(sizes, lambda size, axis: (size - 1)::HUGEINT * (steps[axis] % 262_144)) AS along
        FROM _descriptors
    ),
    _bounds AS (
        SELECT
            * EXCLUDE (origin, across, along),
            origin % 262_144 + list_sum([least(move, 0) FOR move IN along]) AS low,
            origin % 262_144 + list_sum([greatest(move, 0) FOR move IN along]) AS high,
            origin // 262_144 + list_sum([least(move, 0) FOR move IN across]) AS lowest,
            origin // 262_144 + list_sum([greatest(move, 0) FOR move IN across]) AS highest,
            memory = 'sbuf' AND list_count(along) = len(along)
                AND low >= 0 AND high < 262_144 AND lowest >= 0 AND highest < 128 AS fits
        FROM _moves
    )
    SELECT
        * EXCLUDE (memory, low, high, lowest, highest, fits),
        if(fits, low, NULL)::BIGINT AS start_address, if(fits, high, NULL)::BIGINT AS end_address,
        if(fits, lowest, NULL)::INTEGER AS partition_start, if(fits, highest, NULL)::INTEGER AS partition_end
    FROM _bounds;

-- Every read and write of SBUF and PSUM as it ran, with the columns of InstructionAccess. DMA lasts from its first
-- packet to its last, or as long as its instruction if it has no transfer. Where `start_address` is NULL the place is
-- unknown, and where `memory` is NULL it may be either.
CREATE OR REPLACE MACRO _on_chip_accesses() AS TABLE
    WITH _moved AS MATERIALIZED (
        SELECT
            trace_id, pcore_idx, id AS transfer_id, trigger_id AS instruction_id, start_ts, end_ts, source, dest,
            COLUMNS('^(read|write)_(offset|shape|steps)$')
        FROM _triggered_transfers()
    ),
    _ran AS NOT MATERIALIZED (
        SELECT
            trace_id, coalesce(pcore_idx, 0) AS pcore_idx, id AS instruction_id, static_id, opcode, start_ts, end_ts,
            contains(opcode, 'DMA') IS TRUE AS is_dma
        FROM _real_instructions() WHERE NOT _is_without_tensors(opcode, is_runtime)
    ),
    _sides AS (
        SELECT
            trace_id, pcore_idx, instruction_id, transfer_id, start_ts, end_ts,
            unnest(['read', 'write']) AS direction, unnest([source, dest]) AS places,
            unnest([read_offset, write_offset]) AS offsets, unnest([read_shape, write_shape]) AS shapes,
            unnest([read_steps, write_steps]) AS strides
        FROM _moved ANTI JOIN (FROM _ran SEMI JOIN InstructionAccess USING (trace_id, static_id)) USING (trace_id, instruction_id)
    ),
    _sbuf_sides AS (FROM _sides WHERE _endpoint_memory(places) IS DISTINCT FROM 'hbm')
    SELECT
        _ran.* EXCLUDE (static_id) REPLACE (
            coalesce(_moved.start_ts, _ran.start_ts) AS start_ts, coalesce(_moved.end_ts, _ran.end_ts) AS end_ts
        ),
        transfer_id, coalesce(memory, if(is_dma, 'sbuf', NULL)) AS memory, direction, operand, is_pointer, dtype,
        has_negative_step, start_address, end_address, partition_start, partition_end
    FROM _ran LEFT JOIN InstructionAccess USING (trace_id, static_id) LEFT JOIN _moved USING (trace_id, instruction_id)
    WHERE InstructionAccess.memory IS DISTINCT FROM 'hbm' AND (direction IS NOT NULL OR transfer_id IS NULL)
    UNION ALL BY NAME
    SELECT *, 'sbuf' AS memory, true AS is_dma FROM _descriptor_ranges('_sbuf_sides');

-- What `accesses`, which are those of _on_chip_accesses, leave unknown of each core's memories, by `cause`. A NULL
-- `pcore_idx` or `memory` stands for all.
CREATE OR REPLACE MACRO _unknown_accesses(accesses) AS TABLE
    SELECT
        trace_id, pcore_idx, memory, if(transfer_id IS NULL, 'instruction', 'transfer') AS cause, opcode,
        coalesce(transfer_id, instruction_id) AS id
    FROM query_table(accesses) WHERE start_address IS NULL
    UNION ALL BY NAME
    SELECT trace_id, pcore_idx, memory, 'untimed' AS cause, instruction_id AS id
    FROM query_table(accesses) WHERE is_dma AND transfer_id IS NULL AND start_address IS NOT NULL
    UNION ALL BY NAME
    SELECT trace_id, pcore_idx, 'sbuf' AS memory, 'packet' AS cause, id
    FROM (SELECT *, packet_aggregation_id AS transfer_id FROM _kernel_packets() WHERE _is_payload(queue_type, transfer_bytes))
    ANTI JOIN (SELECT trace_id, id AS transfer_id FROM DmaPacketAggregated) USING (trace_id, transfer_id)
    UNION ALL BY NAME
    SELECT trace_id, 'sampled' AS cause FROM Trace WHERE is_sampled;

-- How full each memory is, where that is quick to tell: as in Counter, reading this computes no large trace.
CREATE OR REPLACE MACRO _on_chip_samples() AS TABLE
    SELECT trace_id, 'sbuf' AS memory, pcore_idx, "timestamp", avg_util_percent FROM SbufUsage
    UNION ALL
    SELECT trace_id, 'psum', pcore_idx, "timestamp", avg_util_percent FROM PsumUsage;

-- The warnings that came with exports. Reading this computes none for raw traces.
CREATE OR REPLACE MACRO _exporter_warnings() AS TABLE
    FROM Warning ANTI JOIN (FROM Trace WHERE format = 'ntff') USING (trace_id);
