-- The value of a loop variable in one iteration of an NKI kernel's loop.
-- @raw NEFF: Nothing: real files give rows, but no vendor output for them was available.
CREATE TABLE KernelIterationVariables (
    iteration_variable_id BIGINT, -- Identifier of the row.
    variable_name VARCHAR, -- The variable's name in the source.
    variable_value BIGINT, -- Its value in this iteration.
    parent_iteration_variable_id BIGINT, -- The row of the enclosing loop; NULL for the outermost.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    file_path VARCHAR, -- Source file, as a path on the machine that compiled it.
    line_number BIGINT, -- Line in the source file.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
