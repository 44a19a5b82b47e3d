-- A sample of how full one physical core's matmul accumulator (PSUM) is. Values are fractions of 1 in JSON exports, and
-- by the vendor's reference in Parquet too (not checked on a real file). Samples are unevenly spaced.
-- @raw NTFF: Five exports, whose series it equals to within 1 ns.
CREATE TABLE PsumUsage (
    "timestamp" BIGINT, -- [ns] When the sample was taken, on the trace's own clock.
    avg_util_percent DOUBLE, -- [fraction] Mean over the eight banks.
    bank_0_util_percent DOUBLE, -- [fraction] How full bank 0 is.
    bank_1_util_percent DOUBLE, -- [fraction] How full bank 1 is.
    bank_2_util_percent DOUBLE, -- [fraction] How full bank 2 is.
    bank_3_util_percent DOUBLE, -- [fraction] How full bank 3 is.
    bank_4_util_percent DOUBLE, -- [fraction] How full bank 4 is.
    bank_5_util_percent DOUBLE, -- [fraction] How full bank 5 is.
    bank_6_util_percent DOUBLE, -- [fraction] How full bank 6 is.
    bank_7_util_percent DOUBLE, -- [fraction] How full bank 7 is.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    held_util_percent DOUBLE, -- [fraction] The banks that hold data, with the partial sums that wait for their next matmul. The other figures follow the vendor, which counts those banks as free. NULL in the vendor's rows.
    is_incomplete BOOLEAN -- Whether the core made accesses that could not be decoded, so that the figures may be too low; Warning has the causes. NULL in the vendor's rows.
);
