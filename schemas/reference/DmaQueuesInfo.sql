-- A DMA queue on one DMA engine. A queue that spans engines may be listed for only one, and one idx can mean different
-- queues on different engines, so a join on pcore_idx and idx can repeat packets.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE DmaQueuesInfo (
    name VARCHAR, -- Name of the queue, such as `qSyncIO0`.
    type VARCHAR, -- What it carries, such as `weights`. These are not the values of DmaPacket.queue_type.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    idx BIGINT, -- Number of the queue on its DMA engine.
    engine_idx BIGINT, -- The DMA engine, numbered across the chip.
    axi_port BIGINT, -- The bus port that it uses.
    dram_channel BIGINT, -- The HBM channel that it uses.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
