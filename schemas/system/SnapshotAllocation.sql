-- A tensor's memory in PyTorch's caching allocator, from allocation to release, out of a memory snapshot. Its times are
-- Unix microseconds, unlike those of every other table. HbmAllocation has the physical memory beneath.
-- @raw snapshot: No real snapshot was available. It follows PyTorch's code and AWS's descriptions.
CREATE TABLE SnapshotAllocation (
    alloc_ts BIGINT, -- [us] When it was allocated, or the snapshot's first time if pre_existing.
    free_ts BIGINT, -- [us] When it was freed, or the snapshot's last time if never_freed.
    alloc_index BIGINT, -- Position of the allocation among the snapshot's events, from 0. It orders events of one microsecond.
    free_index BIGINT, -- Position of the release, or of the last event if never_freed.
    address BIGINT, -- [bytes] Its virtual address.
    size BIGINT, -- [bytes] The size asked for.
    block_size BIGINT, -- [bytes] The size that the allocator gave, after rounding up.
    stream BIGINT, -- The stream that it was allocated on.
    device_idx BIGINT, -- PyTorch's number for the device.
    rank BIGINT, -- The process's rank, from the name of the snapshot's file.
    tracking_id BIGINT, -- The runtime's number for the allocation, shared with HbmAllocation. The vendor's files call it trace_id.
    clock_domain_offset_us BIGINT, -- [us] Unix time minus the host's steady clock. alloc_ts and free_ts are Unix times already.
    never_freed BOOLEAN, -- Whether it was still held when the snapshot was taken.
    pre_existing BOOLEAN, -- Whether it was allocated before the first recorded event. A peak must include these rows.
    source_frames VARCHAR, -- The Python call stack that allocated it, one frame a line, innermost first.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
