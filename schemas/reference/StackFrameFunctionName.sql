-- A function that stack frames refer to.
-- @raw NEFF: Nothing: real files give rows, but no vendor output for them was available.
CREATE TABLE StackFrameFunctionName (
    id VARCHAR, -- Number of the function, from 1, as text.
    name VARCHAR, -- The function's name.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
