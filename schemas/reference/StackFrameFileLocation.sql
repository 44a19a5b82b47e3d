-- A place in the source that a StackFrame points to.
-- @raw NEFF: No export has it. In a real NEFF, a frame leads to the file that its operation names.
CREATE TABLE StackFrameFileLocation (
    id VARCHAR, -- Number of the place, from 1, as text.
    file_name_id INTEGER, -- Its StackFrameFileName.id.
    function_name_id INTEGER, -- Its StackFrameFunctionName.id.
    line_number INTEGER, -- Line in the source file.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
