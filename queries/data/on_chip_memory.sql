-- How full are SBUF and PSUM?
--
-- The figures are the vendor's samples, each of which holds until the next. They may be too low: in
-- exports of tools 2.28, SBUF's first sample can come after inputs were loaded into it. A memory with a
-- sample outside 0 to 1 is on a scale that is not known, and its figures are NULL.
--
-- @keywords on-chip, SRAM, state buffer, scratchpad, occupancy, usage, utilisation, pressure, capacity,
--     headroom, room, accumulator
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
-- @per_trace
-- @needs SbufUsage, PsumUsage
-- @if_empty Only the vendor's exports have these samples: export the profile to JSON or Parquet with its tools.
WITH samples AS (
    SELECT
        trace_id, 'SBUF' AS memory, pcore_idx, "timestamp" AS ts, avg_util_percent AS used,
        greatest(*COLUMNS('^partition_\d+_util')) AS part
    FROM SbufUsage
    UNION ALL
    SELECT trace_id, 'PSUM', pcore_idx, "timestamp", avg_util_percent, greatest(*COLUMNS('^bank_\d+_util'))
    FROM PsumUsage
),
-- Of samples at one instant, the highest is taken to hold.
levels AS (
    SELECT
        *, lead(ts) OVER (PARTITION BY trace_id, memory, pcore_idx ORDER BY ts, used, part) AS next_ts,
        count(*) FILTER (used < 0 OR greatest(used, part) > 1) OVER (PARTITION BY trace_id, memory) AS invalid_samples
    FROM samples WHERE ts IS NOT NULL AND used IS NOT NULL
),
held AS (
    SELECT
        trace_id, memory, pcore_idx, invalid_samples,
        if(invalid_samples = 0, used, NULL) AS used, if(invalid_samples = 0, part, NULL) AS part,
        greatest(ts, start_ts) AS from_ts, least(next_ts, end_ts) - from_ts AS ns
    FROM levels JOIN _frames($window) USING (trace_id)
    WHERE ts < end_ts AND coalesce(next_ts, 9223372036854775807) > greatest(ts, start_ts)
)
SELECT
    name AS trace, memory, pcore_idx, max(used) AS peak,
    first(from_ts ORDER BY used DESC, from_ts) FILTER (used IS NOT NULL) AS peak_ts,
    sum(used * ns) / sum(ns) AS mean, max(part) AS fullest_part, sum(ns)::BIGINT AS sampled_ns, invalid_samples
FROM held JOIN Trace USING (trace_id)
GROUP BY name, memory, pcore_idx, invalid_samples
ORDER BY trace, memory DESC, pcore_idx
