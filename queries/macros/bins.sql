-- Bins cut `span_ns` from `first_ts` into `bins` parts, whose lengths differ by 1 ns at most. This
-- is the number of a time's bin, counted from 0.
CREATE OR REPLACE MACRO _bin(ts, first_ts, span_ns, bins) AS
    (ts - first_ts) * bins // span_ns;

-- The first instant of a bin.
CREATE OR REPLACE MACRO _bin_start(bin, first_ts, span_ns, bins) AS
    first_ts + (bin * span_ns + bins - 1) // bins;

-- How many bins to use: as many as were asked for, but none empty, and too few to overflow.
CREATE OR REPLACE MACRO _bin_count(wanted, span_ns) AS
    greatest(least(wanted, span_ns, 10_000, 4_000_000_000_000_000_000 // span_ns), 1);

-- Each bin of `scales`, which has trace_id, first_ts, span_ns and bins.
CREATE OR REPLACE MACRO _bins(scales) AS TABLE
    SELECT
        trace_id, bin,
        _bin_start(bin, first_ts, span_ns, bins) AS start_ts,
        _bin_start(bin + 1, first_ts, span_ns, bins) AS end_ts
    FROM (SELECT *, unnest(range(bins)) AS bin FROM query_table(scales));
