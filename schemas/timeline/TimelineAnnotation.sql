-- A stretch of a device trace that the vendor's exporter flagged as slow or as unreliably timed. What concerns the whole
-- trace is in Warning.
-- @raw none: AWS does not publish its thresholds.
CREATE TABLE TimelineAnnotation (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    type VARCHAR, -- The kind of finding. `small_dge_dma` is a run of tiny dynamic transfers, during which instruction times cannot be trusted.
    name VARCHAR, -- A short title.
    description VARCHAR, -- The exporter's explanation.
    instruction_count BIGINT, -- [count] Instructions that gave rise to it.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
