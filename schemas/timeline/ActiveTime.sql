-- A period in which one engine of one physical core was working: its instructions merged, without semaphore waits. The
-- two cores of LNC2 overlap, so adding their rows gives up to twice the figure in Summary.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE ActiveTime (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    engine VARCHAR, -- In lower case, unlike Instruction.engine: `tensor`, `vector`, `scalar`, `gpsimd` or `sync`.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    is_derived BOOLEAN, -- True if the row was computed at ingest, false if it came with the export.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
