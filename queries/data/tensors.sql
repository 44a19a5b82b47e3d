-- Which tensors are loaded, reloaded and spilled?
--
-- The row without a tensor is what DMA moved under no name. While that is over 5% of all, the other
-- rows are lower bounds, and a tensor with no transfer has NULL. Names lose the compiler's suffixes,
-- so the copies of a spilled tensor are one row. Copies within SBUF are left out.
--
-- @keywords spills, spilled tensors, spilled from SBUF, spilled to HBM, input reloading, intermediate data,
--     activations, operands, weights, inputs, variables, arrays, again, repeatedly, redundant loads, temporal
--     locality, data reuse, tensor viewer, largest tensors, big weights, loaded how often
-- @window
-- @param top BIGINT = 100: [count] Rows for each trace; those that move most come first.
-- @column trace: The trace's name.
-- @column tensor: Its name.
-- @column type: IN, OUT or WEIGHT, or SPILL for scratch space in HBM.
-- @column shape: Its dimensions.
-- @column size_bytes: [bytes] Its size. NULL for scratch, and where models use the name for different sizes.
-- @column moved_bytes: [bytes] All that was moved.
-- @column loaded_bytes: [bytes] Read from HBM into SBUF.
-- @column stored_bytes: [bytes] Written from SBUF to HBM.
-- @column loads: [count] The transfers that began to load it.
-- @column stores: [count] Those that began to store it.
-- @column reload_factor: [ratio] How many times over each execution loaded it. NULL across several models.
-- @column excess_bytes: [bytes] What was loaded beyond once in each execution.
-- @column cores: [count] The physical cores that loaded it. Each needs its own copy of what they share.
-- @column source_line: The line whose transfers of it moved most.
-- @per_trace
-- @needs TensorInfo, DmaPacketAggregated, DmaPacket
-- @if_empty Give a device profile with its NEFF. For an export, capture with NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.
WITH windows AS (FROM _windows($window)),
triggers AS (
    SELECT
        Flow.trace_id, out_id AS id,
        min(coalesce(nki_source_location, bir_debug_info_source_location)) AS source_line
    FROM Flow JOIN _real_instructions() AS started ON started.trace_id = Flow.trace_id AND started.id = in_id
    WHERE in_table = 'Instruction' AND out_table = 'DmaPacketAggregated'
        AND coalesce(nki_source_location, bir_debug_info_source_location) IS NOT NULL
    GROUP BY ALL
),
kinds AS (
    SELECT
        trace_id, variable, source, dest, pcore_idx, source_line, count_if(is_start) AS transfers,
        sum(transfer_bytes) AS moved, sum(coalesce(read_bytes, transfer_bytes)) AS read,
        sum(coalesce(write_bytes, transfer_bytes)) AS written
    FROM _data_transfers('windows') LEFT JOIN triggers USING (trace_id, id)
    GROUP BY ALL
),
named AS (
    SELECT
        *, _tensor_name(variable) AS tensor,
        contains(dest, 'SB') AND NOT contains(source, 'SB') AS is_load,
        contains(source, 'SB') AND NOT contains(dest, 'SB') AS is_store,
        sum(moved) OVER (PARTITION BY trace_id, tensor, source_line) AS line_bytes
    FROM kinds
    WHERE tensor IS NOT NULL
),
moves AS (
    SELECT
        trace_id, tensor, bool_or(contains(concat(source, dest), 'VIRTUAL')) AS is_spill,
        sum(moved) AS moved, _total(read, is_load) AS loaded, _total(written, is_store) AS stored,
        _total(transfers, is_load) AS loads, _total(transfers, is_store) AS stores,
        count(DISTINCT coalesce(pcore_idx, 0)) FILTER (is_load) AS cores,
        first(source_line ORDER BY source_line IS NULL, line_bytes DESC, source_line) AS source_line
    FROM named
    WHERE (contains(source, 'SB') AND contains(dest, 'SB')) IS NOT TRUE
    GROUP BY trace_id, tensor
),
variables AS (
    SELECT
        trace_id, _tensor_name(variable_name) AS tensor, min(type) AS type,
        if(min(size) = max(size), min(size), NULL) AS size, if(min(size) = max(size), min(shape), NULL) AS shape
    FROM TensorInfo SEMI JOIN windows USING (trace_id)
    WHERE variable_name IS NOT NULL
    GROUP BY trace_id, variable_name
),
declared AS (
    SELECT
        trace_id, tensor, min(type) AS type, min(shape) AS shape,
        if(count(size) = count(*), sum(size), NULL) AS size
    FROM variables GROUP BY ALL
),
totals AS (
    SELECT
        trace_id, payload_bytes - coalesce(named_bytes, 0) AS nameless,
        if(nameless <= 0.05 * payload_bytes AND executions > 0, 0, NULL) AS none,
        if(executions = 1 OR coalesce(models, 1) <= 1, executions, NULL) AS runs
    FROM (SELECT DISTINCT trace_id FROM windows) LEFT JOIN _payload($window) USING (trace_id)
    LEFT JOIN (SELECT trace_id, count(DISTINCT whole_start) AS executions FROM _frames($window) GROUP BY ALL) USING (trace_id)
    LEFT JOIN (SELECT trace_id, sum(moved) AS named_bytes FROM named GROUP BY ALL) USING (trace_id)
    LEFT JOIN (SELECT trace_id, count(DISTINCT neff_name) AS models FROM ExecutionInfo GROUP BY ALL) USING (trace_id)
),
tensors AS (
    SELECT
        trace_id, tensor, coalesce(type, if(is_spill, 'SPILL', NULL)) AS type, shape,
        size::BIGINT AS size_bytes,
        coalesce(moved, none)::BIGINT AS moved_bytes,
        if(moved IS NULL, none, loaded) AS loaded_bytes, if(moved IS NULL, none, stored) AS stored_bytes,
        if(moved IS NULL, none, loads) AS loads, if(moved IS NULL, none, stores) AS stores,
        _ratio(loaded_bytes, size * runs) AS reload_factor,
        CASE WHEN reload_factor IS NOT NULL THEN greatest(loaded_bytes - size * runs, 0) END::BIGINT AS excess_bytes,
        coalesce(cores, none) AS cores, source_line
    FROM declared FULL JOIN moves USING (trace_id, tensor) LEFT JOIN totals USING (trace_id)
    UNION ALL BY NAME
    SELECT trace_id, nameless::BIGINT AS moved_bytes
    FROM totals SEMI JOIN _kernel_packets() USING (trace_id) WHERE nameless > 0
)
SELECT name AS trace, tensors.* EXCLUDE (trace_id)
FROM tensors JOIN Trace USING (trace_id)
QUALIFY row_number() OVER (
    PARTITION BY trace_id ORDER BY moved_bytes DESC NULLS LAST, size_bytes DESC NULLS LAST, tensor
) <= $top
ORDER BY trace, moved_bytes DESC NULLS LAST, size_bytes DESC NULLS LAST, tensor
