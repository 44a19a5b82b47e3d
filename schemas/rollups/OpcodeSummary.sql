-- Totals for one opcode on one engine, over both physical cores. Worked out from Instruction where the export has none.
-- The time of EVENT_SEMAPHORE is waiting, not work.
-- @raw NTFF: Nothing directly, as no export has it. It adds up Instruction.
CREATE TABLE OpcodeSummary (
    engine VARCHAR, -- The engine. Its case in the vendor's own rows is unconfirmed, so compare lower(engine).
    opcode VARCHAR, -- The operation.
    instruction_count BIGINT, -- [count] Instructions run.
    instruction_time_ns BIGINT, -- [ns] Sum of their durations; overlaps count more than once.
    active_time_ns BIGINT, -- [ns] Time in which at least one of them was running.
    active_time_percent DOUBLE, -- [fraction] active_time_ns over the length of the trace.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
