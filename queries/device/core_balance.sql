-- Do both physical cores share the work?
--
-- Only traces of a pair of cores (LNC2) have a row. A core is busy while its Tensor, Vector, Scalar
-- or GpSimd engine is active, so even one with no part in the kernel shows a little set-up.
--
-- @keywords LNC, two cores, second core, balanced, imbalance, even, evenly, split, sharded, SPMD
-- @window
-- @column trace: The trace's name.
-- @column time_ns: [ns] The time of the executions.
-- @column pcore0_ns: [ns] When physical core 0 was busy.
-- @column pcore1_ns: [ns] When physical core 1 was.
-- @column balance: [fraction] The lesser of the two, over the greater.
-- @per_trace
-- @needs Instruction, ActiveTime
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
SELECT
    trace, time_ns, pcore0_ns, pcore1_ns,
    _ratio(least(pcore0_ns, pcore1_ns), greatest(pcore0_ns, pcore1_ns)) AS balance
FROM _activity($window) LEFT JOIN _hardware() USING (trace_id)
WHERE pcore0_ns IS NOT NULL AND (cores = 2 OR pcore1_ns > 0)
ORDER BY trace
