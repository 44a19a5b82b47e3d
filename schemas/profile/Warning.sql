-- A warning from the vendor's exporter, such as missing DMA detail. Problems met while loading the export are in
-- IngestIssue.
CREATE TABLE Warning (
    message VARCHAR, -- The exporter's words.
    category VARCHAR, -- The kind of warning, such as `Missing Data`.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
