-- One run of a model on a logical core, as a system trace saw it, with its links to the other layers. It is worked out
-- at ingest from the `nc_exec_running` events, and is one row even under LNC2. A link that is unknown or ambiguous is NULL.
CREATE TABLE Execution (
    id BIGINT, -- The id in SystemProfileEvents of its first `nc_exec_running` event.
    instance_id VARCHAR, -- The host, as an EC2 instance id.
    process_id BIGINT, -- Process id. It repeats across hosts, so pair it with instance_id.
    nc_idx BIGINT, -- The logical core, numbered within the process.
    exec_id BIGINT, -- The runtime's number for it. It repeats across cores and processes.
    model_id VARCHAR, -- The model that ran.
    model_name VARCHAR, -- The path that the model was loaded from.
    start_ts BIGINT, -- [ns] When its first physical core began, on the system trace's clock.
    end_ts BIGINT, -- [ns] When its last physical core ended, on the same clock.
    duration_ns BIGINT, -- [ns] Time in which any of its physical cores ran.
    submit_id BIGINT, -- The id in SystemProfileEvents of the runtime call that submitted it, such as `nrt_execute`.
    submit_ts BIGINT, -- [ns] When that call began.
    sequence_id VARCHAR, -- The runtime's number for the request.
    framework_trace_id INTEGER, -- The trace that holds launch_id and operator_id; NULL too if that trace is not open.
    launch_id BIGINT, -- The id in SystemProfileEvents of the framework's launch.
    operator_id BIGINT, -- The id in SystemProfileEvents of the operator that made the launch.
    device_trace_id INTEGER, -- The device trace that recorded it; NULL too if that trace is not open.
    execution_index INTEGER, -- Its position in that trace; see ExecutionInfo.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Further facts about the execution, as a JSON object.
);
