-- Where does the device's time go?
--
-- Each instant of the executions goes to the first of these that is active on either physical core:
-- the Tensor engine; Vector, Scalar or GpSimd; a collective; DMA of data. The rest is idle, which
-- includes Sync and the fetching of code. So the rows add up to the time of the executions. Where
-- DMA or collectives were not recorded, the rest is `unknown`. Older traces can have events up to
-- about 1% past their stated end, which are left out.
--
-- @keywords breakdown, split, spent, fraction, share, compute versus DMA versus idle
-- @window
-- @column trace: The trace's name.
-- @column activity: tensor, other_compute, collective, dma, idle or unknown.
-- @column time_ns: [ns] The time given to it.
-- @column share: [fraction] That, over the time of the executions.
-- @per_trace
-- @needs Instruction, ActiveTime
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1). A summary does not say
--     what overlapped: see the query `engines`.
WITH classes AS (
    SELECT
        trace, time_ns AS whole_ns,
        generate_subscripts([1, 2, 3, 4, 5, 6], 1) AS place,
        unnest(['tensor', 'other_compute', 'collective', 'dma', 'idle', 'unknown']) AS activity,
        unnest([
            tensor_ns, compute_ns - tensor_ns, exposed_collective_ns, exposed_dma_ns, idle_ns,
            CASE WHEN idle_ns IS NULL THEN
                time_ns - compute_ns - coalesce(exposed_collective_ns, 0) - coalesce(exposed_dma_ns, 0)
            END
        ]) AS ns
    FROM _activity($window)
    WHERE compute_ns IS NOT NULL
)
SELECT trace, activity, ns AS time_ns, ns / whole_ns AS share
FROM classes
WHERE ns IS NOT NULL
ORDER BY trace, place
