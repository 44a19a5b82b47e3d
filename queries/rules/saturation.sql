-- Is any of the compute engines, DMA and HBM kept busy?
--
-- The bound is the time in which other engines work while the busiest does not, less their set-up, which no
-- pipeline hides.
--
-- @title Engines take turns
-- @query turns
-- @param engine_share DOUBLE = 0.9: [fraction] Only for bounds. It passes when a compute engine or DMA is active
--     for this share of the time.
-- @param mbu DOUBLE = 0.6: [fraction] Only for bounds. It also passes when HBM traffic reaches this share of the
--     peak.
-- @on_path It finds waits on the critical path in which one engine needs another to free a buffer, and uses nothing
--     that the other wrote. The replay drops such waits, as if every tile had a buffer.
-- @column busiest_share: [fraction] The busiest engine's share of the time.
-- @column unit_share: [fraction] That of the busiest unit, DMA included.
-- @column hbm_share: [fraction] HBM traffic over the peak.
-- @column lead_in_ns: [ns] The time before the first compute instruction, if it is a fifth or more.
-- @column turns_ns: [ns] When only other engines work, after set-up.
-- @verdict [{is_compute}Compute-bound: the {busiest_engine} engine is active for {busiest_share} of {time_ns}.]
--     [{is_memory}Memory-bound: HBM runs at {hbm_share} of its peak for {time_ns}.]
--     [{is_dma}Limited by DMA: it is active for {unit_share} of {time_ns}, but HBM runs at only {hbm_share} of its peak.]
--     [{is_loose}Nothing is saturated][{is_loose}{has_unit}: the busiest unit, {busiest}, is active for {unit_share} of {time_ns}][{is_loose}.]
--     [{only_transposes}Transposing is all that its matmuls do: that is the kernel's job.]
--     [{is_loose}The first {lead_in_ns} pass before any compute instruction.]
-- @evidence [{has_engine}The busiest compute engine, {busiest_engine}, is active for {busiest_share} of the
--     time.][{only_sets_up}No compute engine has much work.][ HBM runs at {hbm_share} of
--     its peak.][{fired} After set-up, only other engines work for {turns_ns}.]
-- @advice Pipeline the loop, so that each engine works on a different tile at once: allocate the SBUF and PSUM
--     tiles (nl.ndarray) inside the loop, or rotate among several, and carry nothing from one iteration to the
--     next.
-- @effort High: the loop's stages and buffers must be rearranged.
-- @trade_off Each tile in flight needs its own SBUF, and for a matmul one of PSUM's 8 banks. A loop of few
--     iterations, or a true dependency between them, gains little.
-- @if_empty It needs instructions or a summary.
SELECT
    trace, time_ns, turns_ns, busiest_engine, busiest_share, busiest, _ratio(busiest_ns, time_ns) AS unit_share,
    mbu AS hbm_share, if(overlap.lead_in_ns >= time_ns / 5, overlap.lead_in_ns, NULL) AS lead_in_ns,
    -- With no matmuls, the Tensor engine's time is set-up and waiting. A summary then states no FLOPs.
    coalesce(busiest_engine = 'Tensor' AND coalesce(raw_flops = 0, busiest_share < 0.25), false) AS only_sets_up,
    NOT only_sets_up AS has_engine,
    has_engine OR busiest = 'DMA' AS has_unit, raw_transpose_flops >= 0.99 * nullif(raw_flops, 0) AS only_transposes,
    has_engine AND busiest_share >= $engine_share AS is_compute,
    NOT is_compute AND mbu >= $mbu AS is_memory,
    NOT is_compute AND mbu < $mbu AND busiest = 'DMA' AND unit_share >= $engine_share AS is_dma,
    NOT is_compute AND is_memory IS NOT TRUE AND is_dma IS NOT TRUE AS is_loose,
    -- DMA that is rarely active cannot have kept HBM busy.
    is_compute OR is_dma IS TRUE OR coalesce(mbu >= $mbu, if(dma_ns < $mbu * time_ns, false, NULL)) AS is_busy,
    CASE WHEN is_busy THEN false WHEN overlap.compute_ns IS NOT NULL THEN has_engine AND NOT is_busy END AS fired,
    if(overlap.compute_ns IS NULL, 'A summary does not say what overlapped.', 'It needs DMA packets.') AS reason,
    _saving(turns_ns, time_ns - busiest_ns) AS recoverable_ns,
    busiest_engine || ' engine' AS place, busiest_engine AS engine
FROM saved_overlap AS overlap JOIN saved_roofline USING (trace, time_ns)
LEFT JOIN (SELECT trace, turns_ns FROM saved_turns) USING (trace)
