-- How full are SBUF and PSUM?
--
-- Data counts from its write to its last read, and a PSUM bank is full while any of it is live. An export
-- keeps the vendor's samples, which leave dynamic DMA out of SBUF and so are too low. A memory with a
-- sample outside 0 to 1 is on a scale that is not known, and its figures are NULL. `sbuf_peak` says what
-- the data is.
--
-- @keywords on-chip, occupancy, percent occupied, peak SBUF usage, peak PSUM usage, SBUF usage, SBUF used, PSUM
--     usage, PSUM used, utilisation, memory pressure, capacity, headroom, room, PSUM banks in use, running out
--     of space, overflow
-- @window
-- @column trace: The trace's name.
-- @column memory: SBUF, the working memory, or PSUM, the matmul accumulator.
-- @column pcore_idx: The physical core.
-- @column peak: [fraction] The most that was in use.
-- @column peak_ts: [ns] When it first was.
-- @column mean: [fraction] The mean over time, within executions and from the first sample on.
-- @column fullest_part: [fraction] The peak of the fullest PSUM bank, or of SBUF partitions 0, 32, 64 and 96.
-- @column sampled_ns: [ns] The time that the mean is over.
-- @column invalid_samples: [count] The trace's samples outside 0 to 1.
-- @column held_peak: [fraction] The most PSUM banks that held data, counting the partial sums that wait for their next
--     matmul, which `peak` takes for free as the vendor does. NULL for SBUF and for the vendor's samples.
-- @column is_incomplete: Whether accesses could not be decoded, so that the figures may be too low. Warning has the
--     causes. NULL for the vendor's samples.
-- @per_trace
-- @needs SbufUsage, PsumUsage
-- @if_empty Give a device trace (NTFF), or a JSON or Parquet export that keeps its instructions.
WITH samples AS (
    SELECT
        trace_id, 'SBUF' AS memory, pcore_idx, "timestamp" AS ts, avg_util_percent AS used,
        greatest(*COLUMNS('^partition_\d+_util')) AS part, NULL::DOUBLE AS with_sums, is_incomplete
    FROM SbufUsage
    UNION ALL
    SELECT
        trace_id, 'PSUM', pcore_idx, "timestamp", avg_util_percent, greatest(*COLUMNS('^bank_\d+_util')),
        held_util_percent, is_incomplete
    FROM PsumUsage
),
scales AS (
    SELECT trace_id, memory, count(*) FILTER (used < 0 OR greatest(used, part) > 1) AS invalid_samples
    FROM samples WHERE ts IS NOT NULL AND used IS NOT NULL GROUP BY ALL
),
-- Of samples at one instant, the highest is taken to hold.
levels AS (
    SELECT *, lead(ts) OVER (PARTITION BY trace_id, memory, pcore_idx ORDER BY ts, used, part) AS next_ts
    FROM samples JOIN scales USING (trace_id, memory) WHERE ts IS NOT NULL AND used IS NOT NULL
),
lasting AS MATERIALIZED (
    SELECT * REPLACE (coalesce(pcore_idx, -1) AS pcore_idx) FROM levels WHERE next_ts IS DISTINCT FROM ts
),
frames AS MATERIALIZED (SELECT trace_id, start_ts, end_ts FROM _frames($window)),
-- The levels that start in each frame, and those that last into it. A join on ranges would try every pair.
framed AS (
    SELECT lasting.*, start_ts, end_ts
    FROM lasting ASOF JOIN frames ON lasting.trace_id = frames.trace_id AND ts >= start_ts
    UNION ALL
    SELECT lasting.*, start_ts, end_ts
    FROM (FROM frames JOIN (SELECT DISTINCT trace_id, memory, pcore_idx FROM lasting) USING (trace_id)) AS series
    ASOF JOIN lasting
        ON series.trace_id = lasting.trace_id AND series.memory = lasting.memory AND series.pcore_idx = lasting.pcore_idx
        AND start_ts > ts
),
held AS (
    SELECT
        trace_id, memory, nullif(pcore_idx, -1) AS pcore_idx, invalid_samples, with_sums, is_incomplete,
        if(invalid_samples = 0, used, NULL) AS used, if(invalid_samples = 0, part, NULL) AS part,
        greatest(ts, start_ts) AS from_ts, least(next_ts, end_ts) - from_ts AS ns
    FROM framed
    WHERE ts < end_ts AND coalesce(next_ts, 9223372036854775807) > greatest(ts, start_ts)
)
SELECT
    name AS trace, memory, pcore_idx, max(used) AS peak,
    first(from_ts ORDER BY used DESC, from_ts) FILTER (used IS NOT NULL) AS peak_ts,
    sum(used * ns) / sum(ns) AS mean, max(part) AS fullest_part, sum(ns)::BIGINT AS sampled_ns, invalid_samples,
    max(with_sums) AS held_peak, bool_or(is_incomplete) AS is_incomplete
FROM held JOIN Trace USING (trace_id)
GROUP BY name, memory, pcore_idx, invalid_samples
ORDER BY trace, memory DESC, pcore_idx
