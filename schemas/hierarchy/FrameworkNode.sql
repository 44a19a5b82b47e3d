-- A node in the model's tree of layers, with totals over everything beneath it. A parent includes its children, so a
-- sum over all rows counts work several times.
-- @raw NEFF: The names, times and instruction counts of the layers in five exports.
CREATE TABLE FrameworkNode (
    node_name VARCHAR, -- Name of the layer or operation.
    children_names VARCHAR, -- Names of the nodes directly beneath it, as bracketed text.
    parent_name VARCHAR, -- Name of the node above it.
    children_ids VARCHAR, -- Framework operations that belong to it, as bracketed text.
    start_ts BIGINT, -- [ns] When its first instruction began.
    end_ts BIGINT, -- [ns] When its last instruction ended. Other work may lie between the two; time_intervals has the time spent.
    time_intervals VARCHAR, -- The merged periods in which its instructions ran, as text: `[[start, end], ...]`, in ns.
    element_count_per_interval VARCHAR, -- [count] Elements processed in each of time_intervals.
    transpose_element_count_per_interval VARCHAR, -- [count] Elements transposed in each of time_intervals.
    hbm_transfer_size_per_interval VARCHAR, -- [bytes] HBM traffic in each of time_intervals.
    hfu DOUBLE, -- [fraction] Share of the Tensor engine's peak used over the node's duration, transposes included.
    mfu DOUBLE, -- [fraction] As hfu, without transposes.
    hfu_per_interval VARCHAR, -- hfu in each of time_intervals, as bracketed text. The scale is unconfirmed and may be 0 to 100.
    mfu_per_interval VARCHAR, -- mfu in each of time_intervals, as bracketed text. The scale is unconfirmed and may be 0 to 100.
    mbu_per_interval VARCHAR, -- Share of HBM bandwidth used in each of time_intervals, as bracketed text. The scale is unconfirmed and may be 0 to 100.
    hbm_read_bytes BIGINT, -- [bytes] Read from HBM.
    hbm_write_bytes BIGINT, -- [bytes] Written to HBM.
    sbuf_read_bytes BIGINT, -- [bytes] Read from SBUF.
    sbuf_write_bytes BIGINT, -- [bytes] Written to SBUF.
    tensor_engine_instruction_count BIGINT, -- [count] Instructions on the Tensor engine.
    scalar_engine_instruction_count BIGINT, -- [count] Instructions on the Scalar engine.
    sync_engine_instruction_count BIGINT, -- [count] Instructions on the Sync engine.
    gpsimd_engine_instruction_count BIGINT, -- [count] Instructions on the GpSimd engine.
    vector_engine_instruction_count BIGINT, -- [count] Instructions on the Vector engine.
    total_time_tensor VARCHAR, -- [ns] First and last time of its Tensor instructions, as text: `[first, last]`. Not a duration.
    total_time_scalar VARCHAR, -- [ns] First and last time of its Scalar instructions, as text: `[first, last]`. Not a duration.
    total_time_sync VARCHAR, -- [ns] First and last time of its Sync instructions, as text: `[first, last]`. Not a duration.
    total_time_gpsimd VARCHAR, -- [ns] First and last time of its GpSimd instructions, as text: `[first, last]`. Not a duration.
    total_time_vector VARCHAR, -- [ns] First and last time of its Vector instructions, as text: `[first, last]`. Not a duration.
    load_weight_bytes BIGINT, -- [bytes] Fed to the Tensor engine by LDWEIGHTS.
    total_channels_scalar BIGINT, -- [count] Channels processed, summed over its Scalar instructions.
    total_channels_vector BIGINT, -- [count] Channels processed, summed over its Vector instructions.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    execution_index INTEGER -- The execution that the totals are of, where the export says. A node then has a row for each execution.
);
