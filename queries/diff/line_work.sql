-- Which instructions does each source line run?
--
-- `diff` recognises a line that has moved by these. A line's waits and loads of activation tables, which
-- the compiler puts where it needs them, are a row without an engine or an opcode.
--
-- @keywords instructions of a line
-- @column trace: The trace's name.
-- @column source_line: `file:line`, as in `source_lines`.
-- @column engine: The instructions' engine.
-- @column opcode: Their operation.
-- @column tensor: The tensor of the transfers that they start.
-- @column shape: Their partitions, elements in each and input type, as far as those are known.
-- @column instructions: [count] How many ran, in all executions.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model compiled with
--     XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and keep its NEFF.
WITH started AS (
    SELECT Flow.trace_id, in_id AS id, min(_tensor_name(variable)) AS moved
    FROM Flow JOIN DmaPacketAggregated AS transfers ON transfers.trace_id = Flow.trace_id AND transfers.id = out_id
    WHERE in_table = 'Instruction' AND out_table = 'DmaPacketAggregated' AND coalesce(dependency_type, 'trigger') ILIKE '%trigger'
    GROUP BY ALL
),
placed AS (
    SELECT
        trace_id, id, engine, opcode, partition_dimension, free_dimension, src1_dtype,
        _source_line(nki_source_location, bir_debug_info_source_location) AS source_line,
        NOT is_wait(opcode) AND opcode NOT IN ('DRAIN', 'NOP', 'ACT_TABLE_LOAD') AS works
    FROM _real_instructions() WHERE source_line IS NOT NULL
)
SELECT
    name AS trace, source_line, if(works, engine, NULL) AS engine, if(works, opcode, NULL) AS opcode, moved AS tensor,
    if(works, nullif(concat_ws(' x ', partition_dimension, free_dimension, src1_dtype), ''), NULL) AS shape,
    count(*) AS instructions
FROM placed LEFT JOIN started USING (trace_id, id) JOIN (SELECT trace_id, name FROM Trace) USING (trace_id)
GROUP BY ALL
ORDER BY ALL
