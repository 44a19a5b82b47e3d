-- Does compute stop while collectives run?
--
-- Time spent waiting for a later rank is left to `straggler`, where the ranks can be matched. Where they
-- cannot, the time may be either, and the verdict says so. A summary gives only bounds on the exposed time.
--
-- @title Exposed collectives
-- @kind device, system, framework
-- @query collective_time
-- @param share DOUBLE = 0.1: [fraction] It fires when collectives with no compute take this share of the time.
-- @column collective_share: [fraction] The share of the time with a collective under way.
-- @column exposed_share: [fraction] The share with a collective and no compute.
-- @column wait_ns: [ns] The wait for later ranks, if there is any.
-- @column collective_ns: [ns] The time with a collective under way.
-- @column min_exposed_share: [fraction] The least share that a summary allows to be exposed.
-- @column calls: [count] The collectives.
-- @verdict [{is_most}Limited by collectives: they run with no compute for {exposed_share} of {time_ns}.]
--     [{is_unsure}Collectives run with no compute for {exposed_share} of {time_ns}, which may be time spent waiting
--     for other ranks.]
--     [{is_stated}The {calls} collectives][{is_uncounted}Collectives][{is_stated} take {collective_ns} of {time_ns},
--     which may include waiting for other ranks.]
--     [{is_waiting}It waits for {awaited} most, and for later ranks for {wait_ns} of {time_ns} in all.]
-- @evidence Collectives are under way for {collective_share} of {time_ns}[, and with no compute for {exposed_share}][, and
--     with no compute for at least {min_exposed_share}].
--     [The saving leaves out {wait_ns} of waiting for later ranks.]
--     [{is_unmatched}That includes any wait for other ranks, which these traces cannot tell apart.]
-- @advice [{is_unmatched}First profile all the ranks together: if one comes late, only mending that helps.]
--     Start each collective earlier and compute meanwhile (gradient buckets, asynchronous calls), or send
--     less: a narrower type, or gradients summed over several steps. A true data dependency cannot be hidden.
-- @effort Low where the framework has a setting for it; high if the model's schedule must change.
-- @trade_off Buffers in flight take HBM, and collectives compete with compute for DMA. A narrower type loses
--     precision, and summing over steps enlarges the effective batch.
-- @needs CcOp, SystemProfileEvents, Summary
-- @if_empty No collective is recorded.
SELECT
    trace, time_ns, collective_ns, calls,
    _ratio(collective_ns, time_ns) AS collective_share,
    _ratio(exposed_ns, time_ns) AS exposed_share,
    _ratio(min_exposed_ns, time_ns) AS min_exposed_share,
    _saving(coalesce(exposed_ns, min_exposed_ns) - coalesce(t.wait_ns, 0), time_ns) AS recoverable_ns,
    CASE
        WHEN recoverable_ns > 0 AND recoverable_ns >= $share * time_ns THEN true
        WHEN exposed_ns IS NOT NULL OR operation IS NULL AND collective_share < $share THEN false
    END AS fired,
    fired AND recoverable_ns - unmatched_ns >= time_ns / 4 AS is_most,
    fired AND recoverable_ns >= time_ns / 4 AND NOT is_most AS is_unsure,
    operation IS NULL AND exposed_ns IS NULL AND collective_share >= 0.25 AS is_stated,
    is_stated AND calls IS NULL AS is_uncounted,
    t.wait_ns >= time_ns / 4 AND is_most IS NOT TRUE AS is_waiting,
    coalesce('rank ' || nullif(last_rank, rank), nullif(last_trace, trace), 'another device') AS awaited,
    if(
        operation IS NULL, 'A summary does not say how much of its collectives compute hides.',
        'It needs the compute too: add a device profile or a framework trace.'
    ) AS reason,
    nullif(concat_ws(' on ', operation, worker), '') AS place,
    nullif(t.wait_ns, 0) AS wait_ns,
    unmatched_ns > collective_ns / 10 AS is_unmatched
FROM saved_collective_time AS t
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY recoverable_ns DESC NULLS LAST, rank, worker) = 1
UNION ALL BY NAME
SELECT name AS trace, 'Its collectives are not read from a raw trace: give the export of Neuron Explorer.' AS reason
FROM Trace SEMI JOIN (FROM IngestIssue WHERE code = 'collectives_undecoded') USING (trace_id)
WHERE name NOT IN (SELECT trace FROM saved_collective_time)
