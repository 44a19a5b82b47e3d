-- Is there time, after start-up, in which nothing runs at all?
--
-- The place is the commonest cause among the busiest engine's longest gaps, if it explains a fifth as
-- much time. Where no semaphore explains the gaps, it is the line that ends them.
--
-- @title Stalls
-- @query idle_gaps
-- @param share DOUBLE = 0.1: [fraction] It fires when that is over this share of the time.
-- @on_path To be written.
-- @column waited_ns: [ns] How long the busiest engine waited for that cause.
-- @evidence After start-up, no engine computes and no data moves for {recoverable_ns}, the wind-down included.
-- @advice Each step of a chain of small dependent operations pays the latency of a semaphore or a DMA.
--     Use fewer and larger operations, or interleave independent tiles.
-- @effort Medium: operations must be merged, or independent work found to put between them.
-- @trade_off More tiles are live at once, in SBUF and PSUM. The wind-down at the end of an execution remains.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
WITH waits AS (
    SELECT
        trace, source_line, sum(gap_ns)::BIGINT AS waited_ns,
        'the ' || engine || ' engine ' || coalesce('waits for ' || coalesce(tensor, waited_for), 'resumes') AS wait
    FROM saved_idle_gaps
    WHERE coalesce(waited_for, source_line) IS NOT NULL AND NOT is_lead_in AND next_opcode <> 'DRAIN'
    GROUP BY trace, engine, waited_for, tensor, source_line
    QUALIFY row_number() OVER (PARTITION BY trace ORDER BY sum(gap_ns) DESC, wait, source_line) = 1
)
SELECT
    trace, time_ns, waited_ns,
    if(lead_in_ns IS NOT NULL, idle_ns - lead_in_idle_ns, NULL) AS recoverable_ns,
    recoverable_ns > $share * time_ns AS fired,
    if(waited_ns >= recoverable_ns / 5, source_line, NULL) AS source_line,
    if(waited_ns >= recoverable_ns / 5, _place(wait, source_line), NULL) AS place,
    if(compute_only_ns IS NOT NULL AND idle_ns IS NULL, 'Collectives in a raw trace cannot be told from idle time.', NULL) AS reason
FROM saved_overlap LEFT JOIN waits USING (trace)
