-- Do DMA and compute take turns?
--
-- The saving is the lesser of the time with only DMA and the time with only compute.
--
-- @title DMA not hidden behind compute
-- @query overlap
-- @param share DOUBLE = 0.1: [fraction] It fires when that is over this share of the time.
-- @column exposed_dma_ns: [ns] Data moves and nothing computes.
-- @column compute_only_ns: [ns] Something computes and no data moves.
-- @evidence For {exposed_dma_ns} data moves while nothing computes, and for {compute_only_ns} it is the other
--     way round.
-- @advice Double-buffer: start loading the next tile before computing on this one, into a buffer of its own.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
WITH waits AS (
    SELECT trace, 'the ' || engine || ' engine waits for ' || coalesce(tensor, 'DMA') AS wait, source_line
    FROM saved_idle_gaps WHERE waited_for = 'DMA' AND NOT is_lead_in AND next_opcode <> 'DRAIN'
    GROUP BY trace, engine, tensor, source_line
    QUALIFY row_number() OVER (PARTITION BY trace ORDER BY sum(gap_ns) DESC, tensor, source_line) = 1
)
SELECT
    trace, time_ns, exposed_dma_ns, compute_only_ns,
    _saving(exposed_dma_ns, compute_only_ns) AS recoverable_ns,
    recoverable_ns > $share * time_ns AS fired,
    _place(wait, source_line) AS place
FROM saved_overlap LEFT JOIN waits USING (trace)
