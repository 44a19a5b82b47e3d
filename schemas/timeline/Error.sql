-- An error or notice raised by the hardware, such as an access out of bounds or a NaN.
-- @raw NTFF: No real trace has an error record.
CREATE TABLE Error (
    description VARCHAR, -- What went wrong, in a few words.
    error_type_id INTEGER, -- The hardware's code for it.
    metadata VARCHAR, -- Details, as text.
    metadata_hex VARCHAR, -- The raw details, in hexadecimal.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    "timestamp" BIGINT, -- [ns] When it was raised, on the trace's own clock.
    type VARCHAR, -- Its class: `Errors`, `Warnings` or `Custom Notification`.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
