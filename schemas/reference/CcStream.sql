-- A stream on which collectives run in order.
-- @raw none: Collectives are not decoded.
CREATE TABLE CcStream (
    stream_id BIGINT, -- Identifier of the stream, unique in the trace.
    stream_index BIGINT, -- The stream's number within its execution.
    cc_core_ids VARCHAR, -- The collective cores that serve it, as bracketed text.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
