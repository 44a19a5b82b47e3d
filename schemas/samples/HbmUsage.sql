-- A sample of one physical core's traffic to and from HBM. This is bandwidth; memory held is in SystemProfileHbmUsage.
-- From a raw trace, samples are of the kernel's data: bytes read plus bytes written, as in Summary.
-- @raw NTFF: Arithmetic: it ends at Summary's HBM bytes. It is zero in the exports.
CREATE TABLE HbmUsage (
    "timestamp" BIGINT, -- [ns] When the sample was taken, on the trace's own clock.
    current_throughput DOUBLE, -- [bytes/s] The rate at that moment. Samples are unevenly spaced, so weight by time when averaging.
    total_transfer_bytes BIGINT, -- [bytes] Running total since the trace began: take its maximum, not its sum.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    is_estimate BOOLEAN -- Whether the trace has DMA with unknown endpoints, which is counted as if one were HBM. NULL in the vendor's samples.
);
