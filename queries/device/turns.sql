-- For how long do other compute engines work while the busiest one does not?
--
-- Pipelining can hide that time, except for the part in an execution's lead-in: there the engines
-- only set up and trigger the first loads. An engine works when it does on either physical core.
--
-- @param start_ts BIGINT = NULL: [ns] Where the window starts, on each trace's own clock.
-- @param end_ts BIGINT = NULL: [ns] Where it ends; this instant is outside it.
-- @param execution BIGINT = NULL: Only this execution of each trace, counted from 0.
-- @column trace: The trace's name.
-- @column busiest_engine: The compute engine that was active longest.
-- @column turns_ns: [ns] When only other compute engines were active, after the lead-ins.
-- @column setup_ns: [ns] The same within the lead-ins.
-- @per_trace
-- @needs Instruction, ActiveTime
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
WITH states AS (
    SELECT
        trace, busiest_engine, ns, lead_in,
        compute AND NOT CASE busiest_engine
            WHEN 'Tensor' THEN tensor WHEN 'Vector' THEN vector WHEN 'Scalar' THEN scalar ELSE gpsimd
        END AS is_turn
    FROM _states($start_ts, $end_ts, $execution) JOIN _activity($start_ts, $end_ts, $execution) USING (trace_id)
    WHERE compute_ns > 0
)
SELECT
    trace, busiest_engine,
    _total(ns, is_turn AND NOT lead_in) AS turns_ns, _total(ns, is_turn AND lead_in) AS setup_ns
FROM states
GROUP BY trace, busiest_engine
ORDER BY trace
