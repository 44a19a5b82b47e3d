-- Is any of the compute engines, DMA and HBM kept busy?
--
-- A well-tuned kernel saturates one of them. The saving is the time in which other engines work while
-- the busiest does not, less their set-up, which no pipeline hides. The place is the commonest wait
-- for another engine among the busiest one's longest gaps, if it explains a fifth as much time.
--
-- @title Engines take turns
-- @query turns
-- @param engine_share DOUBLE = 0.9: [fraction] It passes when a compute engine or DMA is active for this share of the time.
-- @param mbu DOUBLE = 0.6: [fraction] Or when HBM traffic reaches this share of the peak.
-- @on_path To be written.
-- @column busiest_share: [fraction] The busiest engine's share of the time.
-- @column unit_share: [fraction] That of the busiest unit, DMA included.
-- @column hbm_share: [fraction] HBM traffic over the peak.
-- @column lead_in_ns: [ns] The time before the first compute instruction, if it is a fifth or more.
-- @column turns_ns: [ns] When only other engines work, after set-up.
-- @verdict [{is_compute}Compute-bound: the {busiest_engine} engine is active for {busiest_share} of {time_ns}.]
--     [{is_memory}Memory-bound: HBM runs at {hbm_share} of its peak for {time_ns}.]
--     [{is_dma}Limited by DMA: it is active for {unit_share} of {time_ns}, but HBM runs at only {hbm_share} of its peak.]
--     [{is_loose}Nothing is saturated: the busiest unit, {busiest}, is active for {unit_share} of {time_ns}.]
--     [{is_loose}The first {lead_in_ns} pass before any compute instruction.]
-- @evidence The busiest compute engine, {busiest_engine}, is active for {busiest_share} of the time[, and HBM runs at
--     {hbm_share} of its peak].[{fired} After set-up, only other engines work for {turns_ns}.]
-- @advice Pipeline the loop, so that each engine works on a different tile at once: give consecutive
--     iterations separate buffers, and avoid dependencies from one to the next.
-- @effort High: the loop's stages and buffers must be rearranged.
-- @trade_off Each tile in flight needs its own SBUF, and for a matmul one of PSUM's 8 banks. A loop of few
--     iterations, or a true dependency between them, gains little.
-- @if_empty It needs instructions or a summary.
WITH waits AS (
    SELECT
        trace, source_line, sum(gap_ns) AS waited_ns, 'the ' || engine || ' engine waits for ' || waited_for AS wait
    FROM saved_idle_gaps JOIN saved_turns USING (trace)
    WHERE engine = busiest_engine AND waited_for NOT IN ('DMA', 'Sync', engine)
        AND NOT is_lead_in AND next_opcode <> 'DRAIN'
    GROUP BY trace, engine, waited_for, source_line
    QUALIFY row_number() OVER (PARTITION BY trace ORDER BY sum(gap_ns) DESC, wait, source_line) = 1
)
SELECT
    trace, time_ns, turns_ns, busiest_engine, busiest_share, busiest, _ratio(busiest_ns, time_ns) AS unit_share,
    mbu AS hbm_share, if(overlap.lead_in_ns >= time_ns / 5, overlap.lead_in_ns, NULL) AS lead_in_ns,
    busiest_share >= $engine_share AS is_compute,
    NOT is_compute AND mbu >= $mbu AS is_memory,
    NOT is_compute AND mbu < $mbu AND busiest = 'DMA' AND unit_share >= $engine_share AS is_dma,
    NOT is_compute AND is_memory IS NOT TRUE AND is_dma IS NOT TRUE AS is_loose,
    -- DMA that is rarely active cannot have kept HBM busy.
    is_compute OR is_dma IS TRUE OR coalesce(mbu >= $mbu, if(dma_ns < $mbu * time_ns, false, NULL)) AS is_busy,
    CASE WHEN is_busy THEN false WHEN overlap.compute_ns IS NOT NULL THEN NOT is_busy END AS fired,
    if(overlap.compute_ns IS NULL, 'A summary does not say what overlapped.', 'It needs DMA packets.') AS reason,
    _saving(turns_ns, time_ns - busiest_ns) AS recoverable_ns,
    if(waited_ns >= turns_ns / 5, source_line, NULL) AS source_line,
    if(waited_ns >= turns_ns / 5, _place(wait, source_line), busiest_engine || ' engine') AS place
FROM saved_overlap AS overlap JOIN saved_roofline USING (trace, time_ns)
LEFT JOIN (SELECT trace, turns_ns FROM saved_turns) USING (trace) LEFT JOIN waits USING (trace)
