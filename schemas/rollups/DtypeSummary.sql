-- The instructions of one engine that share their data types, over both physical cores. Instructions with no known
-- data type, such as waits and DMA, are left out.
-- @raw NTFF: No export has it. The text of the operands in 15 exports gives the same rows.
CREATE TABLE DtypeSummary (
    engine VARCHAR, -- The engine, in lower case.
    src1_dtype VARCHAR, -- Data type of the first input; of a matmul, the stationary one.
    src2_dtype VARCHAR, -- Data type of the second input; of a matmul, the moving one.
    dst_dtype VARCHAR, -- Data type of the output.
    instruction_count BIGINT, -- [count] Instructions that ran.
    instruction_time_ns BIGINT, -- [ns] Sum of their durations; overlaps count more than once.
    active_time_ns BIGINT, -- [ns] Time in which at least one of them was running.
    active_time_percent DOUBLE, -- [fraction] active_time_ns over the trace's total time.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
