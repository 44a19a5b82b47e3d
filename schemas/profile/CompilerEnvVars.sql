-- An environment variable that the compiler saw when it built the graph.
-- @raw none: None of 12 real NEFFs, of compilers up to 2.27, records these.
CREATE TABLE CompilerEnvVars (
    name VARCHAR, -- The variable, such as `NEURON_CC_FLAGS`.
    value VARCHAR, -- Its value.
    "set" BOOLEAN, -- Whether the user gave it that value.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
