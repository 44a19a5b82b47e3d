-- How long did each step take, and on what?
--
-- A step ends when its span on the host and the device work that it launched have ended. Its time counts
-- from its span's start, or from the end of the work launched before it if that is later, so steps add up
-- to the run even when the host is ahead of the device. The parts are the time for which each was under
-- way, and can overlap. With several devices, each is that of the device that has the most. A part that
-- the trace never shows is NULL.
--
-- @keywords iteration, training step, step time, batch, data loader, data loading, slowest step
-- @param start_ts BIGINT = NULL: [ns] Only steps that start from here, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Only steps that start before this.
-- @column trace: The trace's name.
-- @column rank: Its rank in the job.
-- @column step: The step's number.
-- @column start_ts: [ns] When it began on the host.
-- @column duration_ns: [ns] How long it took, its device work included.
-- @column data_loading_ns: [ns] In PyTorch's DataLoader, or in spans named like data_load.
-- @column compute_ns: [ns] Computing on the device.
-- @column collective_ns: [ns] In collectives, waiting for other ranks included.
-- @column host_ns: [ns] The length of its span on the host.
-- @column end_ts: [ns] When it and its device work had ended.
-- @column worker: The process, in a trace that holds several.
-- @per_trace
-- @needs SystemProfileEvents
-- @if_empty Add a framework trace that marks its steps: call step() on torch.profiler's profile, or
--     use jax.profiler.StepTraceAnnotation.
WITH steps AS MATERIALIZED (FROM _framework_steps(NULL, NULL, NULL) WHERE in_window(host_start, $start_ts, $end_ts)),
parts AS MATERIALIZED (
    SELECT trace_id, host, lane, if(side = 'host' AND _is_data_loading(name), 'data', work_class) AS part, start_ts, end_ts
    FROM _worker_spans()
    WHERE part IN ('data', 'compute', 'collective')
),
running AS (
    SELECT
        *,
        sum(end_ts - start_ts) OVER (PARTITION BY lane, part ORDER BY start_ts) AS to_end_ns
    FROM merge_intervals('parts', ['lane', 'part'])
),
bounds AS (
    SELECT
        trace_id, id, lane, part, unnest(if(part = 'data', [host_start, host_end], [start_ts, end_ts])) AS ts,
        unnest([-1, 1]) AS sign
    FROM steps JOIN (SELECT DISTINCT trace_id, host, lane, part FROM parts) USING (trace_id, host)
    WHERE end_ts >= start_ts
),
-- The time covered within a step is that covered up to its end, less that up to its start.
covered AS (
    SELECT
        trace_id, id, bounds.lane, bounds.part,
        sum(sign * coalesce(to_end_ns - greatest(end_ts - ts, 0), 0))::BIGINT AS ns
    FROM bounds ASOF LEFT JOIN running
        ON bounds.lane = running.lane AND bounds.part = running.part AND ts >= start_ts
    GROUP BY ALL
)
SELECT
    name AS trace, steps.rank, step, host_start AS start_ts, duration_ns,
    max(ns) FILTER (part = 'data') AS data_loading_ns,
    max(ns) FILTER (part = 'compute') AS compute_ns,
    max(ns) FILTER (part = 'collective') AS collective_ns,
    host_end - host_start AS host_ns, end_ts, host_label AS worker
FROM steps LEFT JOIN covered USING (trace_id, id) JOIN Trace USING (trace_id)
GROUP BY name, steps.rank, step, host_start, host_end, end_ts, duration_ns, host_label, id
ORDER BY trace, worker, host_start, step, id
