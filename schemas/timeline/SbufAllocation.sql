-- A period in which a range of SBUF addresses held live data: from the start of a write to the end of the last read.
-- Data that spans all 128 partitions has a row for each of the four in `partition`, so choose one before summing.
-- @raw NTFF: No export has it. On the real Trn1 and Trn2 captures, no byte is read before it was written.
CREATE TABLE SbufAllocation (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    start_address BIGINT, -- [bytes] First address of the range.
    end_address BIGINT, -- [bytes] Last address of the range, which is part of it.
    partition BIGINT, -- The partition that holds it, which stands for a group of 32: 0, 32, 64 or 96.
    op_source_type VARCHAR, -- What filled it: `instruction`, `dma`, or `unknown` for data that no decoded access wrote, which counts from its first read.
    opcode VARCHAR, -- The opcode, if an instruction filled it.
    operands VARCHAR, -- The operands, if an instruction filled it.
    queue_name VARCHAR, -- The queue, if a DMA filled it.
    block_id BIGINT, -- The transfer's block_id, if a DMA filled it.
    tensor_name VARCHAR, -- The tensor that the DMA loaded, if known.
    hlo_name VARCHAR, -- Name of the HLO operation, such as `dot.7`.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    instruction_id BIGINT, -- The Instruction.id of what filled it, or of what set off the DMA that did. NULL in the vendor's rows.
    transfer_id BIGINT, -- The DmaPacketAggregated.id, if a DMA filled it. NULL in the vendor's rows.
    is_incomplete BOOLEAN -- Whether the core made accesses that could not be decoded, so that ranges may be missing; Warning has the causes. NULL in the vendor's rows.
);
