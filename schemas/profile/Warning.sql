-- What a trace's rows lack, such as DMA detail: by the vendor's exporter, or for a raw trace by us. Problems met while
-- loading the files are in IngestIssue.
-- @raw NTFF: Nothing: the conditions and the words are our own.
CREATE TABLE Warning (
    message VARCHAR, -- What is missing, and which figures that affects.
    category VARCHAR, -- The kind of warning, such as `Missing Data`.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
