-- The extent and capacity figures of one system trace.
-- @raw system: Nothing: real files give rows, but no vendor output for them was available.
CREATE TABLE SystemProfileMetadata (
    first_ts VARCHAR, -- Start of the trace, written as a date.
    last_ts VARCHAR, -- End of the trace, written as a date.
    first_ts_ns VARCHAR, -- [ns] Start of the trace, as text: Unix time, or 0 from the newest exporters. Trace.epoch_offset_ns then has first_ts as Unix time.
    last_ts_ns VARCHAR, -- [ns] End of the trace on the same clock, as text.
    ntff_version BIGINT, -- Version of the raw trace format.
    hbm_capacity_bytes BIGINT, -- [bytes] HBM available to one core.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    instance_type VARCHAR -- EC2 instance type, such as `trn2.48xlarge`.
);
