-- Which allocations hold the device's memory at its peak, and which lines made them?
--
-- `hbm` is what the runtime allocated on each HBM stack. `allocator` is the tensors of a PyTorch
-- memory snapshot, at their requested sizes; they lie within `hbm`, so do not add the two. Each
-- location has its own peak. `Not traced` is what the runtime's totals hold beyond the recorded
-- allocations: mostly memory from before the trace began.
--
-- @keywords live allocations, snapshot, PyTorch caching allocator, Python call stack, largest allocation, holds
--     HBM, OOM, memory by source line, who allocated HBM
-- @column trace: The trace's name.
-- @column memory: hbm or allocator.
-- @column location: The HBM stack, or PyTorch's rank and device.
-- @column category: What the memory is for.
-- @column holder: The line that allocated it: the innermost outside installed packages. Without a
--     call stack, the tensor or the NEFF, if known.
-- @column allocations: [count] How many it holds at the peak.
-- @column held_bytes: [bytes] Their size.
-- @column share: [fraction] That, over the peak.
-- @column peak_bytes: [bytes] All that the location holds at its peak.
-- @column peak_ts: [ns] When the peak was first reached, on the trace's own clock.
-- @per_trace
-- @needs HbmAllocation, SnapshotAllocation
-- @if_empty Capture a system profile, or save a PyTorch memory snapshot with export_snapshot.
WITH allocations AS MATERIALIZED (
    FROM _allocations() WHERE bytes IS NOT NULL AND opens IS NOT NULL
),
peaks AS (FROM _memory_peaks('allocations', NULL::BIGINT, NULL::BIGINT)),
stacks AS (
    SELECT trace_id, memory, location, category, label, frames, count(*) AS live, sum(bytes) AS bytes
    FROM allocations JOIN peaks USING (trace_id, memory, location)
    WHERE in_window(step, opens, closes) GROUP BY ALL
),
holders AS (
    SELECT
        trace_id, memory, location, category, coalesce(_allocating_line(frames), label) AS holder,
        sum(live) AS live, sum(bytes) AS bytes
    FROM stacks GROUP BY ALL
    UNION ALL
    SELECT trace_id, memory, location, 'Not traced', NULL, NULL, peak_bytes - coalesce(sum(bytes), 0) AS rest
    FROM peaks LEFT JOIN stacks USING (trace_id, memory, location)
    GROUP BY trace_id, memory, location, peak_bytes HAVING rest > 0
)
SELECT
    name AS trace, memory, location, category, holder, live::BIGINT AS allocations,
    bytes::BIGINT AS held_bytes, _ratio(bytes, peak_bytes) AS share, peak_bytes::BIGINT AS peak_bytes, peak_ts
FROM holders JOIN peaks USING (trace_id, memory, location) JOIN Trace USING (trace_id)
ORDER BY trace, memory, location, held_bytes DESC, category, holder
