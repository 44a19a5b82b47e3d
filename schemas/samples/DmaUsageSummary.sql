-- The DmaUsage samples of one core in one time bucket, which the vendor's viewer uses for drawing.
-- @raw NTFF: Nothing directly, as no export has it. It adds up DmaUsage.
CREATE TABLE DmaUsageSummary (
    "timestamp" BIGINT, -- [ns] Start of the bucket, on the trace's own clock.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    sum_current_throughput DOUBLE, -- [bytes/s] Sum of the samples' rates; over count, it gives their mean.
    sum_total_transfer_bytes BIGINT, -- [bytes] Sum of the samples' running totals; not an amount moved.
    max_total_transfer_bytes BIGINT, -- [bytes] The running total reached in the bucket.
    count BIGINT, -- [count] Samples in the bucket.
    bucket_resolution_ns BIGINT, -- [ns] Width of the bucket.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
