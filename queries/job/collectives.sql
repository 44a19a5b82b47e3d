-- Which collectives take the time, and what bandwidth do they reach?
--
-- They come from device traces, from the runtime's `cc_running` and `cc_exec_barrier`, and from a
-- framework's communication kernels and gloo spans. A device's barriers are left out. A trace that has
-- only a summary of them has one row, without an operation. A collective lasts from this rank's arrival, so it includes
-- the wait for the others; where the ranks can be matched, as in `stragglers`, that wait is shown.
-- Bus bandwidth is algorithm bandwidth times 2(r-1)/r for AllReduce, (r-1)/r for AllGather,
-- ReduceScatter and AllToAll, and 1 for SendRecv and Permute. A collective belongs whole to the window
-- that holds its start.
--
-- @keywords all-reduce, all-gather, reduce-scatter, all-to-all, communication, bus bandwidth, busbw, algbw,
--     network, NeuronLink, EFA
-- @window
-- @column trace: The trace's name.
-- @column rank: Its rank in the job, if known.
-- @column operation: The collective. The most time comes first.
-- @column size_bytes: [bytes] The larger of its input and output. The runtime does not record it.
-- @column dtype: The type of its elements.
-- @column ranks: [count] The size of its group, r.
-- @column calls: [count] How often it ran.
-- @column total_ns: [ns] The sum of the durations, which may overlap.
-- @column median_ns: [ns] The median.
-- @column max_ns: [ns] The longest.
-- @column wait_ns: [ns] The part of total_ns beyond the shortest rank's. NULL unless all were matched.
-- @column algorithm_bandwidth: [bytes/s] The size over the median duration.
-- @column bus_bandwidth: [bytes/s] That, scaled for comparison with the speed of a link.
-- @column worker: The device or process, in a trace that holds several.
-- @column peers: The ranks of its group, or the senders and receivers of a permute, where they are recorded.
-- @needs CcOp, SystemProfileEvents, Summary
-- @if_empty Give traces of a job that runs collectives: system profiles, framework traces, or the
--     vendor's export of a device profile.
SELECT
    name AS trace, c.rank, operation, size_bytes, dtype, ranks, count(*) AS calls,
    sum(duration_ns)::BIGINT AS total_ns, median(duration_ns) AS median_ns, max(duration_ns) AS max_ns,
    _complete_sum(wait_ns) AS wait_ns,
    _ratio(size_bytes * 1e9, median_ns) AS algorithm_bandwidth,
    algorithm_bandwidth * CASE
        WHEN operation = 'AllReduce' THEN _ratio(2 * (ranks - 1), ranks)
        WHEN operation IN ('AllGather', 'ReduceScatter', 'AllToAll', 'AllToAllV') THEN _ratio(ranks - 1, ranks)
        WHEN operation IN ('SendRecv', 'Permute') THEN 1
    END AS bus_bandwidth,
    worker, nullif(peers, '') AS peers
FROM _collectives($window) AS c JOIN Trace USING (trace_id)
WHERE NOT is_barrier
GROUP BY name, lane, worker, c.rank, operation, size_bytes, dtype, ranks, peers
UNION ALL BY NAME
SELECT name AS trace, rank, calls, total_ns
FROM _stated_collectives($window) JOIN Trace USING (trace_id)
ORDER BY trace, total_ns DESC, rank, operation, size_bytes, dtype, peers, worker
