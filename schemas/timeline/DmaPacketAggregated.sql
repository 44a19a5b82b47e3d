-- One transfer, from its first packet's start to its last packet's end. It repeats the bytes of DmaPacket, so never add
-- the two. Dynamic transfers may be missing unless DGE notifications were on: take totals from DmaPacket.
-- @raw NTFF: The times and bytes of the static transfers in 10 exports. Dynamic ones, which the exports lack, must add up to their instruction's bytes.
CREATE TABLE DmaPacketAggregated (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    id BIGINT, -- Identifier of the transfer, which DmaPacket.packet_aggregation_id and Flow point to.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    block_id INTEGER, -- The compiler's number for the transfer. It repeats across queues, cores and functions.
    queue_idx BIGINT, -- Number of the queue on its DMA engine; DmaQueuesInfo.idx.
    queue_name VARCHAR, -- Name of the queue, such as `qSyncIO0`.
    queue_type VARCHAR, -- `software_dynamic` or `hardware_dynamic` (descriptors made at run time), or a static kind: `instruction`, `input`, `output`, `data`. `collectives` is communication, and not the kernel's own DMA.
    op VARCHAR, -- What the DMA did, such as `copy`.
    variable VARCHAR, -- The tensor moved, often under a compiler's name. For dynamic DMA it is `unknown` unless DGE notifications were on.
    read_bytes BIGINT, -- [bytes] Read from the source.
    write_bytes BIGINT, -- [bytes] Written to the destination.
    transfer_bytes BIGINT, -- [bytes] Size of the data moved.
    throughput DOUBLE, -- [bytes/s] This row's bytes over its duration. Rows overlap, so its average is not the bandwidth achieved.
    source VARCHAR, -- Where the data came from, as text such as `[[WEIGHT]]`. SB is SBUF; VIRTUAL is spill space in HBM.
    dest VARCHAR, -- Where the data went, as text such as `[SB]`.
    semaphore_id VARCHAR, -- The semaphore that signals completion, such as `S[8] (qSyncIO0)`.
    modular_flow_function VARCHAR, -- The compiled function, and which call of it, that the transfer belongs to.
    read_sbuf_partitions VARCHAR, -- The SBUF partitions read, as text such as `0-127`.
    read_num_sbuf_partitions INTEGER, -- [count] SBUF partitions read. Fewer than 128 leaves DMA engines idle.
    read_shape VARCHAR, -- Dimensions of the access at the source, as bracketed text.
    read_offset VARCHAR, -- Byte offset at the source, as bracketed hexadecimal text.
    read_steps VARCHAR, -- Stride of each dimension at the source, as bracketed text.
    write_sbuf_partitions VARCHAR, -- The SBUF partitions written, as text such as `0-127`.
    write_num_sbuf_partitions INTEGER, -- [count] SBUF partitions written. Fewer than 128 leaves DMA engines idle.
    write_shape VARCHAR, -- Dimensions of the access at the destination, as bracketed text.
    write_offset VARCHAR, -- Byte offset at the destination, as bracketed hexadecimal text.
    write_steps VARCHAR, -- Stride of each dimension at the destination, as bracketed text.
    is_transpose_mode BOOLEAN, -- Whether the DMA transposed the data. It may be NULL for a transposing load from HBM.
    transpose_element_size VARCHAR, -- Size in bytes of the elements transposed, as bracketed text.
    transpose_shape VARCHAR, -- Shape of the transpose, as bracketed text.
    transpose_from_shape VARCHAR, -- Shape before the transpose, as bracketed text.
    transpose_to_shape VARCHAR, -- Shape after the transpose, as bracketed text.
    transpose_unroll_factor VARCHAR, -- How the transpose was unrolled, as bracketed text.
    trigger BIGINT, -- [ns] When the instruction that set it off began.
    completion BIGINT, -- [ns] When the instruction that set it off ended, by the vendor's reference (unconfirmed). The transfer's own end is end_ts.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    timeline_track VARCHAR, -- The row on which the vendor's viewer draws it. From JSON or CSV exports.
    engine_idx BIGINT, -- The one DMA engine that a JSON export names, though a transfer may use many.
    crc BIGINT, -- Checksum that a JSON export gives for the transfer.
    is_cc_dma BOOLEAN, -- Whether it served a collective. From JSON exports.
    is_duplicate BOOLEAN, -- Whether the exporter marked the row as a duplicate. From JSON exports.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    spill_type VARCHAR -- `save` if it spills from SBUF to the compiler's scratch space in HBM, `reload` if it brings that back, and otherwise NULL.
);
