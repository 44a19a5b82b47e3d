-- How much of the time is each core running something?
--
-- The time runs from the first execution on any core of the process to the last. A framework trace that no
-- system trace is linked to has a row for each device, over the time of `device_time`, and its executions
-- are kernels and copies. A device that only copies, beside others that compute, is left out.
--
-- @keywords NeuronCore utilisation, occupancy, busy, occupied, accelerator, idle cores, percent of the run
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @column trace: The trace's name.
-- @column instance_id: The host. NULL for a framework trace, as are the next two.
-- @column process_id: The process.
-- @column nc_idx: The logical core.
-- @column executions: [count] Those that start in the window, each counted once under LNC2.
-- @column start_ts: [ns] Where the time looked at starts.
-- @column window_ns: [ns] Its length.
-- @column busy_ns: [ns] With an execution under way.
-- @column busy_share: [fraction] That, over window_ns. NULL for a lone execution, which is all of its window.
-- @column gaps: [count] Gaps between executions.
-- @column median_gap_ns: [ns] The median gap.
-- @column max_gap_ns: [ns] The longest.
-- @column queued_ns: [ns] In gaps that began with the next execution already submitted.
-- @column start_up_ns: [ns] In gaps that load a model for its first execution.
-- @column worker: The device or process, in a framework trace that holds several.
-- @per_trace
-- @needs Execution, SystemProfileEvents
-- @if_empty Capture a system profile with NEURON_RT_INSPECT_ENABLE=1 while the model runs, or add a
--     framework trace with device activity.
WITH lanes AS (
    SELECT
        trace_id, instance_id, process_id, nc_idx,
        count(*) FILTER (is_counted) AS executions,
        min(idle_ts) AS start_ts,
        sum(gap_ns + busy_ns)::BIGINT AS window_ns,
        sum(busy_ns)::BIGINT AS busy_ns,
        _busy_share(runs.busy_ns, gap_ns, is_counted, is_edge) AS busy_share,
        count(*) FILTER (gap_ns > 0 AND NOT is_edge) AS gaps,
        median(nullif(gap_ns, 0)) FILTER (NOT is_edge) AS median_gap_ns,
        max(nullif(gap_ns, 0)) FILTER (NOT is_edge) AS max_gap_ns,
        _total(gap_ns, gap_kind IS NOT DISTINCT FROM 'queued') AS queued_ns,
        _total(gap_ns, gap_kind IS NOT DISTINCT FROM 'loading') AS start_up_ns,
        worker
    FROM _lane_runs($start_ts, $end_ts, NULL) AS runs
    GROUP BY trace_id, instance_id, process_id, nc_idx, worker
)
SELECT name AS trace, lanes.* EXCLUDE (trace_id)
FROM lanes JOIN Trace USING (trace_id)
ORDER BY trace, busy_share, lanes.instance_id, lanes.process_id, lanes.nc_idx, worker
