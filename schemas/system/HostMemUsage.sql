-- A sample of host memory in use. Whether it covers the host or only the process is unconfirmed, so do not add it up
-- across processes.
-- @raw system: One real capture, row by row against its own records. No vendor output was available.
CREATE TABLE HostMemUsage (
    "timestamp" BIGINT, -- [ns] When the sample was taken, on the trace's clock: as a rule Unix time.
    used_bytes BIGINT, -- [bytes] Memory in use.
    used_percent DOUBLE, -- [percent] used_bytes as a share of the host's memory.
    instance_id VARCHAR, -- The host, as an EC2 instance id.
    ultraserver_id BIGINT, -- The UltraServer that the host is part of, if any.
    ultraserver_instance_index BIGINT, -- The host's position in its UltraServer.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
