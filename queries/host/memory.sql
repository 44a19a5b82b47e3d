-- How much host and device memory was in use at the peak, and for what?
--
-- `host` is a host's highest sample. `hbm` is the moment when a host's HBM stacks together held
-- most, each keeping its last level until its next sample; the categories are those of that moment.
-- `device` is what a device trace lists for each physical core, whatever the window. A `total`
-- already holds its categories, of which `profiler_buffers` exists only while profiling. Empty
-- categories are left out.
--
-- @keywords HBM usage, peak memory, run out of memory, RAM, DRAM, footprint, maximum, OOM, out of memory,
--     allocated, consumption, usage type, weights, scratchpad, DMA rings
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, in time since the Unix epoch.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @column trace: The trace's name.
-- @column memory: host, hbm or device.
-- @column location: The host, or the device and physical core.
-- @column category: What the memory holds, or total.
-- @column used_bytes: [bytes] How much.
-- @column peak_ts: [ns] When the peak was first reached in the window. NULL for device rows.
-- @per_trace
-- @needs HostMemUsage, SystemProfileHbmUsage, HbmUsageSummaryByType
-- @if_empty Capture a system profile with NEURON_RT_INSPECT_HOST_MEMORY=1, or a device profile with
--     NEURON_RT_INSPECT_DEVICE_PROFILE=1.
WITH host AS (
    SELECT
        trace_id, 'host' AS memory, instance_id AS location, 'total' AS category, used_bytes,
        "timestamp" AS peak_ts
    FROM HostMemUsage
    WHERE used_bytes IS NOT NULL AND in_window("timestamp", $start_ts, $end_ts)
    QUALIFY row_number() OVER (
        PARTITION BY trace_id, instance_id ORDER BY used_bytes DESC, "timestamp"
    ) = 1
),
-- One level for each stack and instant. The last one before the window counts from its start.
levels AS (
    SELECT *, greatest("timestamp", $start_ts) AS since_ts
    FROM SystemProfileHbmUsage
    WHERE total_bytes IS NOT NULL AND "timestamp" IS NOT NULL
        AND in_window("timestamp", NULL, $end_ts)
    QUALIFY row_number() OVER (
        PARTITION BY trace_id, instance_id, device_idx, hbm_idx, since_ts
        ORDER BY "timestamp" DESC, total_bytes DESC
    ) = 1
),
changes AS (
    SELECT
        *,
        total_bytes - lag(total_bytes, 1, 0) OVER stack AS change,
        lead(since_ts) OVER stack AS until_ts
    FROM levels
    WINDOW stack AS (PARTITION BY trace_id, instance_id, device_idx, hbm_idx ORDER BY since_ts)
),
running AS (
    SELECT *, sum(change) OVER (PARTITION BY trace_id, instance_id ORDER BY since_ts) AS held
    FROM changes
),
at_peak AS (
    SELECT *, first(since_ts) OVER (
        PARTITION BY trace_id, instance_id ORDER BY held DESC, since_ts
    ) AS peak_ts
    FROM running
    QUALIFY in_window(peak_ts, since_ts, until_ts)
),
hbm AS (
    SELECT
        trace_id, 'hbm' AS memory, instance_id AS location,
        regexp_replace(field, '_bytes$', '') AS category, sum(amount) AS used_bytes, peak_ts
    FROM (UNPIVOT at_peak ON COLUMNS('_bytes$') INTO NAME field VALUE amount)
    GROUP BY ALL
),
device AS (
    SELECT
        trace_id, 'device' AS memory,
        concat_ws(' ', 'device ' || neuron_device_idx, 'core ' || neuroncore_idx) AS location,
        replace(lower(usage_type), ' ', '_') AS category, usage_bytes AS used_bytes
    FROM HbmUsageSummaryByType
)
SELECT name AS trace, memory, location, category, used_bytes::BIGINT AS used_bytes, peak_ts
FROM (FROM host UNION ALL BY NAME FROM hbm UNION ALL BY NAME FROM device)
JOIN Trace USING (trace_id)
WHERE used_bytes > 0 OR category = 'total'
ORDER BY trace, memory DESC, location, category <> 'total', used_bytes DESC, category
