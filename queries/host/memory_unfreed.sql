-- Which allocations are never freed, and which lines made them?
--
-- `hbm` is the runtime's allocations, and `allocator` the tensors of a PyTorch memory snapshot, which
-- lie within them. Weights, loaded models and PyTorch's cache are meant to stay. Suspect a holder
-- with many allocations, the last of them late in the run. What the runtime allocated before its
-- trace began is not seen.
--
-- @keywords unfreed, unreleased, still allocated, retained, kept alive, long-lived, snapshot, caching
--     allocator, line that leaks HBM
-- @column trace: The trace's name.
-- @column memory: hbm or allocator.
-- @column location: The HBM stack, or PyTorch's rank and device.
-- @column category: What the memory is for.
-- @column holder: The line that allocated it: the innermost outside installed packages. Without a
--     call stack, the tensor or the NEFF, if known.
-- @column allocations: [count] How many have no release.
-- @column held_bytes: [bytes] Their size.
-- @column earlier_bytes: [bytes] The part of it that was allocated before the recording began.
-- @column first_ts: [ns] When the first of the others was allocated, on the trace's own clock.
-- @column last_ts: [ns] When the last was.
-- @column is_complete: Whether the trace has all its events. If not, a release may only be missing.
-- @per_trace
-- @needs HbmAllocation, SnapshotAllocation
-- @if_empty Capture a system profile, or save a PyTorch memory snapshot with export_snapshot.
WITH stacks AS (
    SELECT
        trace_id, memory, location, category, label, frames, is_earlier,
        count(*) AS kept, sum(bytes) AS bytes, min(start_ts) AS first, max(start_ts) AS last
    FROM _allocations() WHERE closes IS NULL GROUP BY ALL
)
SELECT
    name AS trace, memory, location, category, coalesce(_allocating_line(frames), label) AS holder,
    sum(kept)::BIGINT AS allocations, sum(bytes)::BIGINT AS held_bytes,
    sum(if(is_earlier, bytes, 0))::BIGINT AS earlier_bytes,
    min(first) FILTER (NOT is_earlier) AS first_ts, max(last) FILTER (NOT is_earlier) AS last_ts,
    is_sampled IS NOT TRUE AS is_complete
FROM stacks JOIN Trace USING (trace_id)
GROUP BY ALL
ORDER BY trace, memory, location, held_bytes DESC, category, holder
