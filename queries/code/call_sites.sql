-- Which calls of NKI kernels take the time?
--
-- A row is one place in the graph from which a kernel is called, over all executions. Kernels can run side
-- by side, so the times do not add up.
--
-- @keywords call site, kernel invocation, slowest call, per NKI kernel, custom call
-- @window
-- @param top BIGINT = 50: [count] How many to show for each trace, the longest first.
-- @column trace: The trace's name.
-- @column call_site: The kernel's name, `#` and the call site's id. The parameter `region` of any query takes it.
-- @column calls: [count] The executions in which it ran.
-- @column start_ts: [ns] When its first instruction in the window began.
-- @column end_ts: [ns] When its last one ended.
-- @column span_ns: [ns] The time from the first start to the last end of each call. As a window, it is this long.
-- @column time_ns: [ns] When any of its instructions ran, on any engine or core. Waits are left out.
-- @column share: [fraction] That, of the executions' time in the window.
-- @column instructions: [count] Instructions that started in the window, without waits.
-- @column flops: [FLOPs] Their raw FLOPs, with transposes.
-- @column hbm_bytes: [bytes] What the transfers that they started read from and wrote to HBM.
-- @per_trace
-- @needs NkiKernelCallSites
-- @if_empty Compile with NKI_DEBUG_INFO=True, and give the device profile with its NEFF.
WITH members AS (SELECT *, call_site AS label FROM _instruction_regions() WHERE call_site IS NOT NULL)
SELECT * RENAME (label AS call_site) FROM _region_totals('members', $window)
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY time_ns DESC, label) <= $top
ORDER BY trace, time_ns DESC, call_site
