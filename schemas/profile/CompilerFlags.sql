-- An option of the compiler, as it stood when the graph was built. Compare two traces to see what was built differently.
-- @raw none: None of 12 real NEFFs, of compilers up to 2.27, records these.
CREATE TABLE CompilerFlags (
    name VARCHAR, -- The option.
    value VARCHAR, -- Its value, as text.
    "default" VARCHAR, -- The value that it has unless one is given. The name is a keyword of SQL, so quote it.
    "set" BOOLEAN, -- Whether the user gave it a value.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
