-- Does one rank keep the others waiting?
--
-- The saving is the time that the median other rank spends in collectives beyond this rank's. Where
-- `--trace` leaves the straggler out, the finding goes to the traces that wait for it.
--
-- @title Straggler
-- @kind device, system, framework
-- @query stragglers
-- @param share DOUBLE = 0.8: [fraction] It fires for a rank that is last to this share of the collectives, or late in this share of the steps.
-- @param step_share DOUBLE = 0.1: [fraction] And whose median delay is this share of the median step.
-- @column last_share: [fraction] The share of collectives that it is last to.
-- @column late_share: [fraction] The share of steps that it is late in, if that is greater.
-- @column step_delay_ns: [ns] Its median delay in a step.
-- @column step_ns: [ns] The median step.
-- @column extra_ns: [ns] Its extra time in a step on what it is doing.
-- @verdict [{fired}Held back by {who}: the others wait for it for {step_delay_ns} of each {step_ns} step.]
--     [{fired}It spends {extra_ns} a step more on {doing}.]
-- @evidence Of {ranks} ranks, {who} comes last to {last_share} of {collectives} collectives[, and is late in
--     {late_share} of the steps]. Its median delay is {step_delay_ns} in a step of {step_ns}.
--     [Between collectives it spends {extra_ns} a step more on {doing} than the earliest rank.]
--     [The span that grows most is {span}.]
-- @advice [{is_data}Look at this rank's input: the size of its shard, its storage, and its loader's workers.]
--     [{is_device}Give the ranks equal work (sequence lengths, experts, layers), and check this device for throttling.]
--     [{is_other}Look for work that only this rank does, such as logging or saving, and for other load on its host.]
--     Tuning the collectives will not help: their time on the other ranks is waiting.
-- @effort [{is_data}Low to medium: even shards, or faster storage for this rank.]
--     [{is_device}High: the work must be divided differently.]
--     [{is_other}Medium: the extra work must be found, then shared or moved to the background.]
-- @trade_off The gain ends where the next slowest rank sets the pace.[{is_data} New shards change the order of
--     the samples.]
--     [{is_device} Regrouping the work changes what is in each batch, or adds communication.]
-- @needs CcOp, SystemProfileEvents
-- @if_empty It needs the same collectives from two or more ranks of one job.
WITH shown AS (
    SELECT name AS trace, name AS shown_in, kind FROM Trace
    UNION
    SELECT last_trace, name, kind FROM saved_collective_time JOIN Trace ON trace = name
    WHERE last_trace NOT IN (SELECT name FROM Trace)
)
SELECT
    shown_in AS trace, time_ns, rank, ranks, collectives, last_share, step_delay_ns, step_ns, doing, span,
    if(s.late_share > last_share, s.late_share, NULL) AS late_share,
    CASE
        WHEN worker IS NULL THEN coalesce('rank ' || rank, s.trace)
        WHEN rank IS NULL THEN worker
        WHEN count(*) OVER (PARTITION BY shown_in, s.trace, rank) > 1 THEN worker || ' of rank ' || rank
        ELSE 'rank ' || rank
    END AS who,
    if(
        collectives >= 3,
        greatest(last_share, s.late_share) >= $share AND step_delay_ns >= $step_share * step_ns, NULL
    ) AS fired,
    'It needs three or more collectives that are matched across ranks.' AS reason,
    _saving(delay_ns, time_ns) AS recoverable_ns,
    who || coalesce(', in ' || doing, '') AS place,
    -- Steps that are executions have one gap fewer between them.
    _ratio(s.extra_ns, steps - (kind = 'system' AND doing <> 'device work')::INTEGER) AS extra_ns,
    doing = 'data loading' AS is_data,
    doing = 'device work' AS is_device,
    is_data IS NOT TRUE AND is_device IS NOT TRUE AS is_other
FROM saved_stragglers AS s JOIN shown USING (trace)
-- A system trace can hold many ranks; those that pass are one outcome.
QUALIFY fired OR row_number() OVER (
    PARTITION BY shown_in ORDER BY fired DESC NULLS LAST, shown_in = s.trace DESC, delay_ns DESC, rank
) = 1
