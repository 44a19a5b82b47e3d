-- A block of PyTorch's caching allocator at the moment of a memory snapshot. The allocator takes segments from the
-- runtime and cuts them into blocks. The segment's columns repeat on each of its blocks, so do not sum them.
-- @raw snapshot: No real snapshot was available. It follows PyTorch's code and AWS's descriptions.
CREATE TABLE SnapshotSegment (
    segment_address BIGINT, -- [bytes] Virtual address of the segment.
    segment_total_size BIGINT, -- [bytes] Size of the segment.
    segment_allocated_size BIGINT, -- [bytes] The part of it that tensors hold.
    segment_active_size BIGINT, -- [bytes] The part that cannot be reused yet: held, or waiting to be freed.
    is_small BOOLEAN, -- Whether the segment is in the pool for small allocations.
    stream BIGINT, -- The stream that the segment serves.
    device_idx BIGINT, -- PyTorch's number for the device.
    rank BIGINT, -- The process's rank, from the name of the snapshot's file.
    block_address BIGINT, -- [bytes] Virtual address of the block.
    block_size BIGINT, -- [bytes] Size of the block.
    block_requested_size BIGINT, -- [bytes] The size asked for, before rounding up.
    block_state VARCHAR, -- `active_allocated`, `active_awaiting_free`, or `inactive` for a free block that the allocator keeps.
    source_frames VARCHAR, -- The Python call stack that last allocated the block, one frame a line, innermost first.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
