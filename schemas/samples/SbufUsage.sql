-- A sample of how full one physical core's working memory (SBUF) is. Values are fractions of 1 in JSON exports, and by
-- the vendor's reference in Parquet too (not checked on a real file). Samples are unevenly spaced. The vendor's leave out
-- dynamic DMA, and are lower than those computed from a raw trace.
-- @raw NTFF: Five exports, whose series it equals once their omissions, such as dynamic DMA, are applied.
CREATE TABLE SbufUsage (
    "timestamp" BIGINT, -- [ns] When the sample was taken, on the trace's own clock.
    avg_util_percent DOUBLE, -- [fraction] Mean over the partitions.
    partition_0_util_percent DOUBLE, -- [fraction] How full partition 0 is.
    partition_32_util_percent DOUBLE, -- [fraction] How full partition 32 is.
    partition_64_util_percent DOUBLE, -- [fraction] How full partition 64 is.
    partition_96_util_percent DOUBLE, -- [fraction] How full partition 96 is.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    is_incomplete BOOLEAN -- Whether the core made accesses that could not be decoded, so that the figures may be too low; Warning has the causes. NULL in the vendor's rows.
);
