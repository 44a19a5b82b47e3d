-- One indirect DMA, from the first of its phases on GpSimd to the end of its instruction. The phases are the rows of
-- Instruction with sub_row 1. It repeats their time, so do not add it to an engine's.
-- @raw none: No real trace has an indirect DMA with phases, and their format is unknown.
CREATE TABLE DgePhaseGroup (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    engine_name VARCHAR, -- The engine, which is `GpSimd`.
    id BIGINT, -- Identifier of the row.
    opcode VARCHAR, -- Opcode of the DMA instruction, such as `DMA_INDIRECT`.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
