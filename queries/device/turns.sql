-- For how long do other compute engines work while the busiest one does not?
--
-- Pipelining can hide that time, except for the part in an execution's lead-in: there the engines
-- only set up and trigger the first loads. An engine works when it does on either physical core.
--
-- @keywords take turns, alternate, serialised, ping-pong, one after another, between engines, engine pipelining
-- @window
-- @column trace: The trace's name.
-- @column busiest_engine: The compute engine that was active longest.
-- @column turns_ns: [ns] When only other compute engines were active, after the lead-ins.
-- @column setup_ns: [ns] The same within the lead-ins.
-- @per_trace
-- @needs Instruction, ActiveTime
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
WITH by_engine AS (
    SELECT
        trace_id, engine, position, _total(ns, is_active) AS active_ns,
        _total(ns, compute AND NOT is_active AND NOT lead_in) AS turns_ns,
        _total(ns, compute AND NOT is_active AND lead_in) AS setup_ns
    FROM (
        SELECT
            *, unnest(['Tensor', 'Vector', 'Scalar', 'GpSimd']) AS engine,
            unnest([tensor, vector, scalar, gpsimd]) AS is_active, unnest(range(4)) AS position
        FROM _states($window)
    )
    GROUP BY trace_id, engine, position
)
SELECT name AS trace, engine AS busiest_engine, turns_ns, setup_ns
FROM by_engine JOIN Trace USING (trace_id)
WHERE active_ns > 0
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY active_ns DESC, position) = 1
ORDER BY trace
