-- A frame of the framework's call stack, as named by Instruction.stack_frame_ids. Ids in the StackFrame tables are text
-- while most references to them are integers, so cast when joining.
-- @raw NEFF: No export has it. In a real NEFF, a frame leads to the file that its operation names.
CREATE TABLE StackFrame (
    id VARCHAR, -- Number of the frame, from 1, as text.
    file_location_id INTEGER, -- Its StackFrameFileLocation.id.
    parent_frame_id VARCHAR, -- The caller's frame; the exporter writes `0` for the outermost.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
