-- The memory held on one HBM stack from this moment until the stack's next row. total_bytes already includes the
-- categories. Carry each stack's last value forward before adding stacks together.
-- @raw system: One real capture, against the runtime's own running totals. No vendor output was available.
CREATE TABLE SystemProfileHbmUsage (
    "timestamp" BIGINT, -- [ns] When the level took effect, on the trace's clock: as a rule Unix time.
    total_bytes BIGINT, -- [bytes] Everything held on the stack.
    generic_bytes BIGINT, -- [bytes] General-purpose allocations.
    tensor_instructions_bytes BIGINT, -- [bytes] Code for the Tensor engine.
    scalar_instructions_bytes BIGINT, -- [bytes] Code for the Scalar engine.
    gpsimd_instructions_bytes BIGINT, -- [bytes] Code for the GpSimd engine.
    io_bytes BIGINT, -- [bytes] Input and output buffers.
    dram_spill_bytes BIGINT, -- [bytes] Space for data spilled from SBUF.
    weights_bytes BIGINT, -- [bytes] Weights that are part of a loaded graph.
    profiler_buffers_bytes BIGINT, -- [bytes] The profiler's own buffers, which an unprofiled run does not need.
    scalar_table_bytes BIGINT, -- [bytes] The Scalar engine's activation tables.
    vector_instructions_bytes BIGINT, -- [bytes] Code for the Vector engine.
    sync_instructions_bytes BIGINT, -- [bytes] Code for the Sync engine.
    shared_scratchpad_bytes BIGINT, -- [bytes] Scratch space that graphs share.
    tensors_bytes BIGINT, -- [bytes] Tensors that the application allocated.
    ucode_lib_bytes BIGINT, -- [bytes] Microcode libraries.
    gpsimd_stdio_bytes BIGINT, -- [bytes] Buffers for text printed by GpSimd code.
    collectives_bytes BIGINT, -- [bytes] Buffers for collectives.
    scratchpad_bytes BIGINT, -- [bytes] Scratch space private to a graph.
    dma_rings_runtime_bytes BIGINT, -- [bytes] DMA descriptors for the runtime's own transfers.
    dma_rings_spill_bytes BIGINT, -- [bytes] DMA descriptors for spills and reloads.
    dma_rings_io_bytes BIGINT, -- [bytes] DMA descriptors for inputs and outputs.
    dma_rings_collectives_bytes BIGINT, -- [bytes] DMA descriptors for collectives.
    unknown_bytes BIGINT, -- [bytes] Allocations of a kind that the exporter did not know.
    device_idx BIGINT, -- The chip's number on its host.
    hbm_idx BIGINT, -- The stack's number on its chip. Several cores may share a stack.
    instance_id VARCHAR, -- The host, as an EC2 instance id.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
