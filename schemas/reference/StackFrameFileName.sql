-- A source file that stack frames refer to.
-- @raw NEFF: No export has it. In a real NEFF, a frame leads to the file that its operation names.
CREATE TABLE StackFrameFileName (
    id VARCHAR, -- Number of the file, from 1, as text.
    name VARCHAR, -- The file's name or path.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
