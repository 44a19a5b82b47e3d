-- Does the device sit idle before it begins to compute?
--
-- A NEFF's first execution can wait a millisecond or two before its first instruction of real work.
--
-- @title Start-up
-- @query overlap
-- @param share DOUBLE = 0.5: [fraction] It fires when idle time before the first compute instruction is over this
--     share of the kernel's time, or of all the time if the kernel's window is unknown.
-- @on_path It adds up the waits on the critical path, before the first compute instruction, that nothing in the
--     trace ends. The replay drops them.
-- @column idle_share: [fraction] That share.
-- @column lead_in_ns: [ns] The time before the first compute instruction.
-- @column rest_ns: [ns] The time from there on.
-- @verdict [{fired}Dominated by start-up: the device is idle for {idle_share} of {time_ns}, before it
--     begins to compute. The work itself takes {rest_ns}.]
-- @evidence {lead_in_ns} pass before the first compute instruction, and nothing runs for
--     {recoverable_ns} of that.
-- @advice This is not the kernel's speed. If the trace is of a first execution, profile a later
--     execution (capture with --num-exec 2 --profile-nth-exec 2). If not, give each execution more work.
-- @effort Low: another capture, or a larger batch.
-- @trade_off Profiling a later execution corrects the measurement and makes nothing faster. More work in each
--     execution delays its result.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
SELECT
    trace, time_ns,
    lead_in_idle_ns / time_ns AS idle_share,
    idle_share > $share AS fired,
    lead_in_idle_ns AS recoverable_ns,
    'before the first compute instruction' AS place,
    if(compute_only_ns IS NOT NULL, 'No execution both starts and computes in the window.', NULL) AS reason,
    lead_in_ns,
    time_ns - lead_in_ns AS rest_ns
FROM saved_overlap
