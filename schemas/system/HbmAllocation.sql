-- A range of physical HBM, from when the runtime allocated it until it was freed. What was allocated before the trace
-- began is missing, so sums are lower bounds.
-- @raw system: One real capture, against the runtime's own running totals. No vendor output was available.
CREATE TABLE HbmAllocation (
    start_ts BIGINT, -- [ns] When it was allocated, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it was freed, or the end of the trace if it never was.
    start_address BIGINT, -- [bytes] Physical address of its first byte.
    end_address BIGINT, -- [bytes] The address after its last byte, so its size is end_address minus start_address.
    usage_type VARCHAR, -- What it holds, such as `Tensors` or `Weights`.
    device_idx BIGINT, -- The chip's number on its host.
    hbm_idx BIGINT, -- The HBM stack on that chip.
    nc_idx BIGINT, -- The logical core that it was allocated for.
    tensor_name VARCHAR, -- The tensor in it, where known.
    model_id BIGINT, -- The loaded graph that owns it, where known.
    neff_name VARCHAR, -- That graph's name.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2. The runtime's events do not tell it.
    tracking_id BIGINT, -- The runtime's number for the allocation, shared with SnapshotAllocation. The vendor's files call it trace_id.
    source_frames VARCHAR, -- The Python call stack that allocated it, if a memory snapshot tells, one frame a line, innermost first.
    virtual_address BIGINT, -- [bytes] Its address as the framework sees it, if a memory snapshot tells.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    instance_id VARCHAR, -- The host, as an EC2 instance id. The vendor's files lack it.
    process_id BIGINT, -- The process that allocated it. The vendor's files lack it.
    never_freed BOOLEAN -- Whether the trace has no release of it. The vendor's files lack it.
);
