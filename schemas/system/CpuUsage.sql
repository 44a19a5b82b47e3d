-- A sample of one host CPU's load over the second before it. Leave out the rows whose cpu_id is `average` when
-- aggregating. Processes on one host sample the same CPUs.
-- @raw system: One real capture, row by row against its own records. No vendor output was available.
CREATE TABLE CpuUsage (
    "timestamp" BIGINT, -- [ns] End of the period measured, on the trace's clock: as a rule Unix time.
    util_percent DOUBLE, -- [percent] Share of the period in which the CPU was busy.
    cpu_id VARCHAR, -- The CPU's number as text, or `average` for the mean of all.
    instance_id VARCHAR, -- The host, as an EC2 instance id.
    ultraserver_id BIGINT, -- The UltraServer that the host is part of, if any.
    ultraserver_instance_index BIGINT, -- The host's position in its UltraServer.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
