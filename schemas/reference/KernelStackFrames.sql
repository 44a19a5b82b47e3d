-- A frame on the call stack of an NKI kernel.
-- @raw NEFF: Nothing: real files give rows, but no vendor output for them was available.
CREATE TABLE KernelStackFrames (
    stack_frame_id BIGINT, -- Identifier of the frame.
    fully_qualified_function_name VARCHAR, -- The function, with its module path.
    parent_stack_frame_id BIGINT, -- The caller's frame; NULL for the outermost.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    file_path VARCHAR, -- Source file, as a path on the machine that compiled it.
    line_number BIGINT, -- The line from which the function was called; NULL for the outermost frame. A NEFF and older exports do not record that, and repeat function_line_number.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    function_line_number BIGINT -- The line on which the function is defined.
);
