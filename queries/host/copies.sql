-- What is copied between the host and the device, and how fast?
--
-- A row is one direction and size. The runtime records a copy twice, as a tensor's read or write and
-- as the buffer copy beneath; the former counts only in a trace that has none of the latter. Loading
-- a model copies too, so set a window to leave that out. A copy belongs whole to the window that
-- holds its start.
--
-- @keywords memcpy, host to device, device to host, H2D, D2H, PCIe, upload, download, tensor read, tensor
--     write, transfer
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @column trace: The trace's name.
-- @column direction: `to device` or `to host`.
-- @column size_bytes: [bytes] The size of one copy, or of one batch. The most time comes first.
-- @column copies: [count] How many.
-- @column total_bytes: [bytes] What they moved.
-- @column total_ns: [ns] The sum of their durations, which may overlap.
-- @column median_ns: [ns] The median duration.
-- @column rate: [bytes/s] Bytes over duration, of those that have both.
-- @column worker: The device or process, in a trace that holds the copies of several.
-- @per_trace
-- @needs SystemProfileEvents
-- @if_empty Capture a system profile with NEURON_RT_INSPECT_ENABLE=1 while the model runs, or add a
--     framework trace with device activity.
WITH recorded AS (
    SELECT
        trace_id, start_ts, if(duration_ns >= 0, duration_ns, NULL) AS ns,
        if(regexp_matches(name, 'copyin|write|HtoD'), 'to device', 'to host') AS direction,
        try_cast(try(coalesce(
            extra_attributes_json ->> 'size', extra_attributes_json ->> 'total_size', extra_attributes_json ->> 'bytes'
        )) AS BIGINT) AS size_bytes,
        starts_with(name, 'nrt_') AS is_outer,
        concat_ws(' ', if(starts_with(name, 'Memcpy'), 'device', 'process'), instance_id, CASE
            WHEN starts_with(process_name, '/device:') THEN process_name[9:]
            ELSE coalesce(process_id::VARCHAR, regexp_extract(framework_stream_id, '^(.*)/', 1))
        END) AS owner
    FROM SystemProfileEvents
    WHERE regexp_matches(name, '^(dmem_buf_(batch_)?copy(in|out)$|nrt_tensor_(read|write)(_batch)?$|Memcpy (HtoD|DtoH))')
    QUALIFY is_outer = min(is_outer) OVER (PARTITION BY trace_id, owner, direction)
),
shared AS (SELECT trace_id, count(DISTINCT owner) > 1 AS has_several FROM recorded GROUP BY trace_id)
SELECT
    name AS trace, direction, size_bytes, count(*) AS copies,
    sum(size_bytes)::BIGINT AS total_bytes, sum(ns)::BIGINT AS total_ns, median(ns) AS median_ns,
    _ratio(size_bytes * 1e9 * count(ns), total_ns) AS rate, if(has_several, owner, NULL) AS worker
FROM recorded JOIN shared USING (trace_id) JOIN Trace USING (trace_id)
WHERE in_window(start_ts, $start_ts, $end_ts)
GROUP BY name, direction, size_bytes, worker
ORDER BY trace, total_ns DESC, direction, size_bytes, worker
