-- Is there time, after start-up, in which nothing runs at all?
--
-- The bound is the time after start-up in which no engine computes, no data moves and no collective runs. Where
-- the kernel's window is unknown, some of that is the runtime's epilogue, so `epilogue_ns` is taken off.
--
-- @title Stalls
-- @query overlap
-- @param share DOUBLE = 0.1: [fraction] It fires when that is over this share of the critical path or, for a bound,
--     of the time.
-- @param epilogue_ns BIGINT = 20000: [ns] Only for bounds. The most that the runtime's epilogue is taken to last.
-- @window
-- @on_path It adds up the waits on the critical path, after the first compute instruction, that nothing in the
--     trace ends. The replay drops them, which gives a bound. Waits during a recorded collective are left to
--     `exposed_collectives`.
-- @column stalled_ns: [ns] The idle time after start-up.
-- @evidence After start-up, no engine computes and no data moves for {stalled_ns}.[{fired}{has_epilogue} The saving
--     leaves out what the runtime's epilogue may take.]
-- @advice [{is_outside}Find what the engine waits for with the query `idle_gaps`: a collective, the other core
--     (core_barrier, sendrecv) or the host. Start that earlier, or put independent work before the wait.]
--     [{is_inside}Each step of a chain of small dependent operations pays the latency of a semaphore or a DMA. Use
--     fewer and larger nisa operations, or interleave independent tiles.]
-- @effort Medium: operations must be merged, or independent work found to put between them.
-- @trade_off More tiles are live at once, in SBUF and PSUM.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
SELECT
    trace, time_ns, false AS is_outside, true AS is_inside, NOT $kernel AND $region IS NULL AS has_epilogue,
    if(lead_in_ns IS NOT NULL, overlap.idle_ns - lead_in_idle_ns, NULL) AS stalled_ns,
    stalled_ns - if(has_epilogue, executions * $epilogue_ns, 0) AS recoverable_ns,
    CASE WHEN recoverable_ns > $share * time_ns THEN true WHEN stalled_ns <= $share * time_ns THEN false END AS fired,
    CASE
        WHEN stalled_ns IS NOT NULL THEN 'Idle time cannot be told from the runtime''s epilogue, as the kernel''s window is unknown.'
        WHEN compute_only_ns IS NOT NULL AND overlap.idle_ns IS NULL THEN 'Collectives in a raw trace cannot be told from idle time.'
    END AS reason
FROM saved_overlap AS overlap
