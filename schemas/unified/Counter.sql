-- A sample of a level: host CPU load, host memory, HBM held, how full SBUF and PSUM are, the cap on the Tensor engine,
-- or a counter of a framework or of neuron-monitor. A series is one trace_id, source, track and name. The track
-- `cpu average` and the HBM name `total` repeat what the others hold, so leave them out of sums. Times of different
-- traces compare only where clock is `epoch`. SBUF and PSUM of raw traces are here while up to 8 device traces are open:
-- for those of up to 50,000 instructions, and for larger ones once SbufUsage has been queried.
CREATE VIEW Counter (
    trace_id, -- INTEGER The trace that the sample belongs to; see Trace.
    source, -- VARCHAR `cpu`, `host_memory`, `hbm`, `sbuf`, `psum`, `throttle`, `framework` or `monitor`.
    track, -- VARCHAR What was measured, such as `cpu 3` or `device 0 hbm 1`, after the host's id where known.
    name, -- VARCHAR `utilization`, `used`, for HBM `total` or a category such as `weights`, a throttle's cause, or the counter's own name.
    "timestamp", -- BIGINT [ns] When it was taken, on the clock named in clock.
    value, -- DOUBLE The level, in the unit named in unit.
    unit, -- VARCHAR Such as `bytes`, `percent` (0 to 100) or `fraction` (0 to 1); NULL where the source gives none.
    clock -- VARCHAR `epoch` for Unix time; `trace` where the trace's offset from Unix time is unknown.
) AS
WITH samples AS (
    SELECT
        trace_id, 'cpu' AS source, concat_ws(' ', instance_id, 'cpu', cpu_id) AS track,
        'utilization' AS name, "timestamp", util_percent AS value, 'percent' AS unit
    FROM CpuUsage
    UNION ALL
    SELECT
        trace_id, 'host_memory', concat_ws(' ', instance_id, 'memory'),
        'used', "timestamp", used_bytes::DOUBLE, 'bytes'
    FROM HostMemUsage
    UNION ALL
    SELECT
        trace_id, 'hbm', concat_ws(' ', instance_id, 'device ' || device_idx, 'hbm', hbm_idx),
        replace(category, '_bytes', ''), "timestamp", held::DOUBLE, 'bytes'
    FROM SystemProfileHbmUsage UNPIVOT (held FOR category IN (COLUMNS('_bytes$')))
    UNION ALL
    SELECT
        trace_id, 'sbuf', concat_ws(' ', 'pcore ' || pcore_idx, 'SBUF'),
        'utilization', "timestamp", avg_util_percent, 'fraction'
    FROM SbufUsage
    UNION ALL
    SELECT
        trace_id, 'psum', concat_ws(' ', 'pcore ' || pcore_idx, 'PSUM'),
        'utilization', "timestamp", avg_util_percent, 'fraction'
    FROM PsumUsage
    UNION ALL
    SELECT
        trace_id, 'throttle', concat_ws(' ', 'pcore ' || pcore_idx, 'Tensor cap'),
        coalesce(type, 'cap'), "timestamp", k / nullif(n, 0), 'fraction'
    FROM Throttle
    UNION ALL
    SELECT trace_id, source, track, name, "timestamp", value, unit FROM CounterSample
)
SELECT
    trace_id, source, track, samples.name,
    "timestamp" + coalesce(epoch_offset_ns, 0) AS "timestamp",
    value, unit,
    -- As in Event: only Unix time reaches 1e18 ns.
    CASE WHEN epoch_offset_ns IS NOT NULL OR samples."timestamp" >= 1_000_000_000_000_000_000 THEN 'epoch' ELSE 'trace' END AS clock
FROM samples LEFT JOIN Trace USING (trace_id)
WHERE value IS NOT NULL;
