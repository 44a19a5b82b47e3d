-- A record from a section or file of a capture that has no table here. It is kept so that nothing is lost; read it with
-- DuckDB's JSON functions.
CREATE TABLE ExtraRecord (
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    section VARCHAR, -- Name of the top-level key or file that held it.
    extra_attributes_json VARCHAR -- The whole record, as JSON.
);
