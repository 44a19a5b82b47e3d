-- A sample of one physical core's DMA traffic, of every kind but the host's copies. Unless an export has them, there is
-- one at each start and end of a packet, and each holds until the next.
-- @raw NTFF: Arithmetic: its rate integrates to the packets' bytes. The exports skip samples, and differ.
CREATE TABLE DmaUsage (
    "timestamp" BIGINT, -- [ns] When the sample was taken, on the trace's own clock.
    current_throughput DOUBLE, -- [bytes/s] The rate at that moment. Samples are unevenly spaced, so weight by time when averaging.
    total_transfer_bytes BIGINT, -- [bytes] Running total of the packets begun since the trace began: take its maximum, not its sum.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
