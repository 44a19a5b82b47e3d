-- Totals for one engine, as the saved query `engines` gives them. They are stored at ingest for traces of 100,000
-- instructions or more, to spare that query a sort. Other traces have no rows, so ask the query.
CREATE TABLE EngineSummary (
    engine VARCHAR, -- The engine, spelt as in Instruction.
    instruction_count BIGINT, -- [count] Instructions run, waits included.
    active_time_ns BIGINT, -- [ns] Time in which it worked on any physical core.
    active_time_percent DOUBLE, -- [fraction] active_time_ns over the length of the trace.
    pcore0_active_time_ns BIGINT, -- [ns] Time in which it worked on physical core 0.
    pcore1_active_time_ns BIGINT, -- [ns] The same for core 1. NULL if the trace shows no such core.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Always NULL, as the rows are derived.
);
