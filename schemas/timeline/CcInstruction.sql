-- A step run by a collective core. The collectives that these steps carry out are in CcOp.
-- @raw none: Collectives are not decoded.
CREATE TABLE CcInstruction (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    core_idx BIGINT, -- The collective core that ran it.
    description VARCHAR, -- The firmware's name for the step.
    trigger_engine VARCHAR, -- The engine that set it off, possibly under an old name: PE, ACT, DVE, Pool or SP.
    trigger_start_ts BIGINT, -- [ns] When the instruction that set it off began.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    execution_index INTEGER -- The execution that it belongs to, where the export says; see ExecutionInfo.
);
