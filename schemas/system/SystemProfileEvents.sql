-- A span or instant from the runtime, the hardware or the framework. Spans nest, so sum self_ns and not duration_ns.
-- Under LNC2 one execution gives two overlapping `nc_exec_running` rows, one for each physical core: counting or
-- summing both doubles it.
-- @raw system: One real capture, row by row against its own records. No vendor output was available.
CREATE TABLE SystemProfileEvents (
    id BIGINT, -- Identifier of the event, unique in the trace.
    name VARCHAR, -- What happened, such as `nrt_execute` or `nc_exec_running`.
    start_ts BIGINT, -- [ns] When it began, on the trace's clock: Unix time, though the newest exporters count from 0.
    end_ts BIGINT, -- [ns] When it ended, on the same clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    trace_event_source VARCHAR, -- `neuron_rt` (the runtime, on the host), `neuron_hw` (the device) or `framework`.
    instance_id VARCHAR, -- The host, as an EC2 instance id.
    process_id BIGINT, -- Process id. It repeats across hosts, so pair it with instance_id.
    thread_id BIGINT, -- The host thread that recorded it.
    nc_idx BIGINT, -- The logical core, numbered within the process.
    pcore_idx BIGINT, -- The physical core, numbered across the chip (4 and 5, say), unlike in the device tables.
    worker_gid BIGINT, -- The logical core, numbered across the whole job. Older captures lack it.
    flow_id VARCHAR[], -- Identifiers shared with related events, such as a launch and its execution.
    framework_stream_id VARCHAR, -- The framework's stream that the work was queued on.
    extra_attributes_json VARCHAR, -- The event's attributes, such as size and model_name, as a JSON object.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    category VARCHAR, -- The kind of event, where the source gives one.
    parent_id BIGINT, -- The id of the innermost span on its thread that contains it, worked out at ingest; NULL at the top.
    depth INTEGER, -- [count] Spans above it; 0 at the top.
    self_ns BIGINT, -- [ns] Its duration minus the union of its direct children.
    model_id VARCHAR, -- The model, copied from the attributes. It is text because ids can pass the range of BIGINT.
    exec_id BIGINT, -- The execution's number, copied from the attributes. It repeats across cores and processes.
    work_class VARCHAR, -- For a framework's device-side event: `compute`, `collective`, `memory` or `other`. Also `collective` for a gloo span on the host.
    process_name VARCHAR, -- The name that the framework gives its process or device.
    thread_name VARCHAR, -- The name that it gives its thread or stream.
    correlation_id BIGINT, -- Shared, within a framework trace, by a launch and the device work that it started.
    external_id BIGINT, -- Shared, within a framework trace, by an operator and its launches.
    sequence_id VARCHAR, -- The runtime's number for a request, shared by the framework's launch and the runtime's calls in one process.
    step BIGINT -- On the span that marks a training or inference step, its number.
);
