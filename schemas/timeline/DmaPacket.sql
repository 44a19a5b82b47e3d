-- One DMA engine's piece of a transfer. DmaPacketAggregated and the byte columns of Instruction describe the same
-- bytes, so sum only one of the three. Packets run in parallel: busy time is their union. Those of 4 bytes are mostly
-- completion signals, and those of queue_type `instruction` fetch code. Leave out is_host_device_dma for a kernel's own.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE DmaPacket (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    id BIGINT, -- Identifier of the packet.
    packet_idx INTEGER, -- Its position within its transfer.
    packet_aggregation_id BIGINT, -- Its transfer's DmaPacketAggregated.id. Many packets have no such row.
    engine_idx BIGINT, -- The DMA engine, numbered across the chip.
    read_bytes BIGINT, -- [bytes] Read from the source.
    write_bytes BIGINT, -- [bytes] Written to the destination.
    transfer_bytes BIGINT, -- [bytes] Size of the data moved.
    throughput DOUBLE, -- [bytes/s] This row's bytes over its duration. Rows overlap, so its average is not the bandwidth achieved.
    queue_type VARCHAR, -- `software_dynamic` or `hardware_dynamic` (descriptors made at run time), or a static kind: `instruction`, `input`, `output`, `data`. `collectives` is communication, and not the kernel's own DMA.
    variable VARCHAR, -- The tensor moved, often under a compiler's name. From a raw trace it needs the NEFF; exports say `unknown` for dynamic DMA unless DGE notifications were on.
    queue_name VARCHAR, -- Name of the queue, where the export gives it; otherwise see DmaQueuesInfo.
    queue_idx BIGINT, -- Number of the queue on its DMA engine; DmaQueuesInfo.idx.
    crc BIGINT, -- Checksum of the data.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    timeline_track VARCHAR, -- The row on which the vendor's viewer draws it. This and the columns after it come from JSON or CSV exports.
    op VARCHAR, -- What the DMA did, such as `copy`.
    source VARCHAR, -- Where the data came from, as text such as `[[WEIGHT]]`. SB is SBUF; VIRTUAL is spill space in HBM.
    dest VARCHAR, -- Where the data went, as text such as `[SB]`.
    semaphore_id VARCHAR, -- The semaphore that signals completion, such as `S[8] (qSyncIO0)`.
    block_id INTEGER, -- The compiler's number for the transfer. It repeats across queues, cores and functions.
    is_cc_dma BOOLEAN, -- Whether it served a collective. From JSON exports.
    is_duplicate BOOLEAN, -- Whether the exporter marked the row as a duplicate. From JSON exports.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    is_host_device_dma BOOLEAN, -- Whether it moved data or code between the host and HBM, which is not the kernel's own DMA. NULL means false.
    spill_type VARCHAR, -- `save` if it spills from SBUF to the compiler's scratch space in HBM, `reload` if it brings that back, and otherwise NULL.
    packet_id BIGINT, -- The hardware's count of packets on its queue, where the export gives it.
    seq_id BIGINT -- The sequencer that issued it, where the export gives it.
);
