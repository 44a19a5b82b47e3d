-- Which NKI regions take the time?
--
-- A region is the code between `nl.profiler_region_open` and `nl.profiler_region_close`. An instruction is in
-- every region around it, and regions run side by side, so the rows do not add up. A region that starts a DMA
-- has only the time of starting it. The passes of a loop are one call. Only the vendor's export has
-- the labels, so a raw trace gives no rows.
--
-- @keywords profiler region, named scope, annotated section, phase of the kernel, annotation label
-- @window
-- @param top BIGINT = 50: [count] How many to show for each trace, the longest first.
-- @column trace: The trace's name.
-- @column region: Its label, which the parameter `region` of any query takes.
-- @column calls: [count] The calls of kernels in which it ran.
-- @column start_ts: [ns] When its first instruction in the window began.
-- @column end_ts: [ns] When its last one ended.
-- @column span_ns: [ns] The time from the first start to the last end of each call. As a window, it is this long.
-- @column time_ns: [ns] When any of its instructions ran, on any engine or core. Waits are left out.
-- @column share: [fraction] That, of the executions' time in the window.
-- @column instructions: [count] Instructions that started in the window, without waits.
-- @column flops: [FLOPs] Their raw FLOPs, with transposes.
-- @column hbm_bytes: [bytes] What the transfers that they started read from and wrote to HBM.
-- @per_trace
-- @needs KernelInstructions
-- @if_empty Compile with NKI_DEBUG_INFO=True, and give the vendor's Parquet export, from SDK 2.33 on. Regions are not
--     read from a NEFF.
WITH members AS (SELECT *, unnest(list_distinct(regions)) AS label FROM _instruction_regions())
SELECT * RENAME (label AS region) FROM _region_totals('members', $window)
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY time_ns DESC, label) <= $top
ORDER BY trace, time_ns DESC, region
