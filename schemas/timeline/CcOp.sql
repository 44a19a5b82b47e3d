-- A collective operation as one rank saw it. Its duration includes waiting for the other ranks, so the rank that
-- arrives last has the shortest. Leave out rows whose operation is `Invalid`, and treat `BARRIER` rows apart.
-- @raw none: Collectives are not decoded.
CREATE TABLE CcOp (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    operation VARCHAR, -- The collective, such as `AllReduce`.
    algorithm VARCHAR, -- How it was carried out, such as `Ring`.
    num_elements BIGINT, -- [count] Elements that it worked on.
    dtype VARCHAR, -- Their data type.
    op_id BIGINT, -- The operation's number. It may repeat across executions and streams. A barrier may have none.
    stream_id BIGINT, -- The collective stream, unique in the trace; see CcStream.
    stream_index BIGINT, -- The stream's number within its execution.
    trigger_engine VARCHAR, -- The engine that set it off, possibly under an old name: PE, ACT, DVE, Pool or SP.
    input_size BIGINT, -- [bytes] Size of the input.
    output_size BIGINT, -- [bytes] Size of the output.
    algorithm_bandwidth DOUBLE, -- [bytes/s] The larger of the two sizes, over the duration.
    bus_bandwidth DOUBLE, -- [bytes/s] algorithm_bandwidth scaled by operation and number of ranks, for comparison with link speed. The unit in JSON exports is unconfirmed.
    trigger_start_ts BIGINT, -- [ns] When the instruction that set it off began.
    cc_trigger_start_delay BIGINT, -- [ns] From the trigger to start_ts; not part of duration_ns.
    replica_group_id BIGINT, -- Identifier of the grouping of ranks.
    replica_group VARCHAR, -- The groups of ranks, as text such as `[[0, 1], [2, 3]]`. One inner list is one group.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    id BIGINT, -- Identifier of the row, which Flow points to. Older exports lack it.
    src_target_pairs VARCHAR -- The sender and receiver of each leg of a permute, as text such as `[[0, 1], [1, 0]]`. A permute has this in place of replica_group.
);
