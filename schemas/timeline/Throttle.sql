-- A period in which the hardware capped Tensor engine use at k / n. Rows with k equal to n cap nothing, unless their
-- type starts with `unknown`: that cap was not measured. A cap costs time only while the engine has work.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE Throttle (
    duration BIGINT, -- [ns] How long the cap held.
    k INTEGER, -- [count] Numerator of the cap.
    n INTEGER, -- [count] Denominator of the cap.
    "timestamp" BIGINT, -- [ns] When the cap began, on the trace's own clock.
    type VARCHAR, -- The cause, such as `activity_1`.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
