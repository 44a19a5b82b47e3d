-- What is the host doing while the device is idle between executions?
--
-- Each instant of a gap has one cause, so the rows add up to the idle time. In order of precedence,
-- the causes are `data loading`, `model loading`, `copies`, `model switches`, `collectives`, `other devices`
-- (of the same process), and then that of the innermost span: `runtime calls`, `framework code`, or `turnaround` if the host is waiting
-- for the device. `untraced code` is what no span covers. A gap that began with the next execution
-- already submitted is all `turnaround`, and one that loads a model for its first execution is all
-- `start-up`. The time of the run before a core's first execution and after its last is idle too.
--
-- @keywords between runs, between inferences, host overhead, starved, why idle, chip waiting for the host,
--     input pipeline
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @column trace: The trace's name.
-- @column instance_id: The host. NULL for a framework trace, as are the next two.
-- @column process_id: The process.
-- @column nc_idx: The logical core.
-- @column previous: The model that ran before the gaps. NULL for a framework trace.
-- @column next: The one that ran after them.
-- @column gaps: [count] The gaps between these two, whatever their causes.
-- @column cause: What filled them. The most time comes first.
-- @column idle_ns: [ns] For how long.
-- @column span: The innermost span that has the most of that time.
-- @column span_ns: [ns] Its part.
-- @column worker: The device or process, in a framework trace that holds several.
-- @per_trace
-- @needs Execution, SystemProfileEvents
-- @if_empty Capture a system profile with NEURON_RT_INSPECT_ENABLE=1 while the model runs more than
--     once, or add a framework trace with device activity.
WITH gaps AS (
    SELECT *, hash(previous, model) AS tag, idle_ts AS start_ts, idle_ts + gap_ns AS end_ts
    FROM _lane_runs($start_ts, $end_ts, NULL) WHERE gap_ns > 0
),
pairs AS (
    SELECT lane, tag, trace_id, instance_id, process_id, nc_idx, worker, previous, model, count(*) FILTER (NOT is_edge) AS gaps
    FROM gaps GROUP BY ALL
),
unexplained AS (FROM gaps WHERE gap_kind IS NULL),
parts AS (
    FROM _filled_by('unexplained')
    UNION ALL
    SELECT
        lane, tag, CASE gap_kind WHEN 'queued' THEN 'turnaround' WHEN 'loading' THEN 'start-up' ELSE 'other devices' END,
        NULL, sum(gap_ns)::BIGINT
    FROM gaps WHERE gap_kind IS NOT NULL GROUP BY ALL
),
causes AS (
    SELECT
        lane, tag, cause, sum(ns)::BIGINT AS idle_ns,
        first(span ORDER BY ns DESC, span) FILTER (span IS NOT NULL) AS span,
        max(ns) FILTER (span IS NOT NULL) AS span_ns
    FROM parts GROUP BY lane, tag, cause
)
SELECT
    name AS trace, pairs.instance_id, pairs.process_id, pairs.nc_idx, previous, model AS "next", gaps,
    cause, idle_ns, span, span_ns, worker
FROM causes JOIN pairs USING (lane, tag) JOIN Trace USING (trace_id)
ORDER BY trace, idle_ns DESC, pairs.instance_id, pairs.process_id, pairs.nc_idx, worker, previous, model, cause
