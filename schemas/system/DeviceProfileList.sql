-- A device trace that was captured along with a system trace.
-- @raw system: Nothing: real files give rows, but no vendor output for them was available.
CREATE TABLE DeviceProfileList (
    device_profile_name VARCHAR, -- The exporter's name for the device trace, which its file or folder bears.
    instance_id VARCHAR, -- The host, as an EC2 instance id.
    process_id BIGINT, -- Process id. It repeats across hosts, so pair it with instance_id.
    nc_id BIGINT, -- The core traced.
    session_id BIGINT, -- The capture session, where a whole session was traced.
    model_id BIGINT, -- The model, where one model was traced.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
