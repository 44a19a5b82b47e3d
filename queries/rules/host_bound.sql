-- Does the device wait for the host between executions?
--
-- It looks at the core of each trace that waits longest. Turnaround, start-up and waits for other ranks or devices
-- are not the host's delay. Data loading and a straggler's extra time are left to their own rules.
--
-- @title The device waits for the host
-- @kind system, framework
-- @query device_gaps
-- @param share DOUBLE = 0.2: [fraction] It fires when the host's delay is this share of the time.
-- @column busy_share: [fraction] The share of the time in which the device is busy.
-- @column delay_share: [fraction] The share in which it waits for the host, for whatever cause.
-- @column median_gap_ns: [ns] The median gap.
-- @column max_gap_ns: [ns] The longest.
-- @column cause_ns: [ns] The idle time of the greatest cause.
-- @column span_ns: [ns] That of the span with the most of it.
-- @column elsewhere_ns: [ns] The delay that is left to other rules, if it is a twentieth of the time.
-- @column start_up_ns: [ns] Gaps that load a model, which are left out of the time.
-- @column lone_ns: [ns] The time of an execution that has no other on its core.
-- @column gaps: [count] The gaps.
-- @verdict [{is_host}Host-bound: the device waits for the host for {delay_share} of {time_ns}, and is busy for {busy_share}.]
--     [{is_partly}Partly host-bound: the device waits for the host for {delay_share} of {time_ns}, and is busy for {busy_share}.]
--     [{is_device}Device-bound: the device is busy for {busy_share} of {time_ns}.]
--     [{is_neither}The device is busy for {busy_share} of {time_ns}, and waits for the host for {delay_share}.]
--     [{is_several}That is {device}, one of {devices}.]
--     [The host's trace has a lone execution, of {lone_ns}, so it cannot show whether the host keeps up.]
-- @evidence The device is busy for {busy_share} of {time_ns}[, with {gaps} gaps (median {median_gap_ns}, longest {max_gap_ns})].
--     [The host spends {cause_ns} of the idle time on {cause}.] [The span with the most is {span}, with {span_ns}.]
--     [Another {elsewhere_ns} is left to the rules on data loading and stragglers.]
--     [Loading models takes a further {start_up_ns}.]
-- @advice [{is_copies}Keep tensors on the device between executions, and read back only what is needed; `copies` lists them by size.]
--     [{is_models}Load each model once, and run fewer different ones in turn: fix the shapes, or merge the graphs.]
--     [{is_code}Give each launch more work (a larger batch, a compiled graph, fused operators), and submit the next before waiting for the last.]
--     [{is_untraced}No span covers this time: mark the code between executions with record_function, in a framework trace. A server that waits for requests looks the same.]
-- @effort [{is_copies}Medium: the code that uses the tensors must move to the device too.]
--     [{is_models}Medium: padding to a few shapes, and compiling again.]
--     [{is_code}Low for a larger batch; medium for compiling or submitting ahead.]
--     [{is_untraced}Low: a few annotations, and another capture.]
-- @trade_off [{is_copies}The tensors hold HBM between executions.]
--     [{is_models}Padding computes what is thrown away, and each loaded model holds HBM.]
--     [{is_code}A larger batch takes more HBM and delays each request. A compiled graph is compiled again for
--     each new shape.]
--     [{is_untraced}This finds the cause and saves nothing by itself. Tracing slows the host a little.]
-- @if_empty It needs executions: a system profile, or a framework trace with device activity.
WITH delays AS (
    SELECT *, hash(trace, instance_id, process_id, nc_idx, worker) AS lane FROM saved_device_gaps WHERE _is_host_delay(cause)
),
late AS (
    SELECT trace, doing AS cause, max(extra_ns) AS extra_ns FROM saved_stragglers WHERE is_straggler GROUP BY ALL
),
causes AS (
    SELECT
        lane, cause, sum(idle_ns) AS cause_ns,
        if(cause = 'data loading', 0, greatest(cause_ns - coalesce(max(extra_ns), 0), 0)) AS own_ns
    FROM delays LEFT JOIN late USING (trace, cause) GROUP BY lane, cause
),
spans AS (
    SELECT lane, cause, span, sum(span_ns) AS span_ns FROM delays WHERE span IS NOT NULL GROUP BY lane, cause, span
    QUALIFY row_number() OVER (PARTITION BY lane, cause ORDER BY sum(span_ns) DESC, span) = 1
),
totals AS (
    SELECT *, sum(cause_ns) OVER (PARTITION BY lane) AS delay_ns, sum(own_ns) OVER (PARTITION BY lane) AS saving_ns
    FROM causes LEFT JOIN spans USING (lane, cause)
    QUALIFY row_number() OVER (PARTITION BY lane ORDER BY own_ns DESC, cause) = 1
)
SELECT
    trace, u.window_ns - u.start_up_ns AS time_ns, gaps, median_gap_ns, max_gap_ns, cause, cause_ns, span, span_ns,
    if(u.busy_share IS NULL, NULL, _ratio(busy_ns, time_ns)) AS busy_share,
    _ratio(coalesce(delay_ns, 0), time_ns) AS delay_share,
    coalesce(saving_ns, 0) AS recoverable_ns,
    if(u.busy_share IS NULL, NULL, recoverable_ns >= $share * time_ns) AS fired,
    'It needs two or more executions on one core.' AS reason,
    cause || coalesce(' on ' || worker, '') AS place,
    count(*) OVER (PARTITION BY trace) AS devices,
    coalesce(worker, 'core ' || nc_idx) AS device,
    devices > 1 AS is_several,
    if(delay_ns - saving_ns >= time_ns / 20, delay_ns - saving_ns, NULL) AS elsewhere_ns,
    nullif(u.start_up_ns, 0) AS start_up_ns,
    if(u.busy_share IS NULL AND executions = 1, busy_ns, NULL) AS lone_ns,
    fired AND delay_share >= 0.5 AS is_host,
    fired AND NOT is_host AS is_partly,
    NOT fired AND busy_ns >= 0.8 * time_ns AS is_device,
    NOT fired AND NOT is_device AS is_neither,
    cause = 'copies' AS is_copies,
    cause IN ('model loading', 'model switches') AS is_models,
    cause IN ('framework code', 'runtime calls') AS is_code,
    cause = 'untraced code' AS is_untraced
FROM saved_device_use AS u LEFT JOIN totals ON lane = hash(trace, instance_id, process_id, nc_idx, worker)
QUALIFY row_number() OVER (PARTITION BY trace ORDER BY fired DESC NULLS LAST, recoverable_ns DESC, busy_ns DESC, worker, lane) = 1
