-- Does one line or layer hold most of the time of the engine that limits the run?
--
-- Matmuls are what the Tensor engine is for, so that engine passes; `tensor_efficiency` judges it. So does
-- an engine that is less active than DMA, unless the line may be holding transfers up. No saving is
-- claimed, as the profile does not tell how much of the work is needed.
--
-- @title One place holds the busiest engine
-- @query hot_spots
-- @param share DOUBLE = 0.5: [fraction] It fires when one place has over this share of the busiest engine's time.
-- @param active_share DOUBLE = 0.25: [fraction] And that engine is active for this share of the time.
-- @on_path To be written.
-- @column share: [fraction] The place's share of the engine's time.
-- @column active_share: [fraction] The engine's share of the time.
-- @evidence The busiest compute engine, {engine}, is active for {active_share} of the time[{fired}, and spends {share} of that
--     here, chiefly in {opcode}][{is_notable}, and spends {share} of that at {spot}].
-- @advice [{starts_dma}The engine is busy starting transfers. Move the same data in fewer and larger ones.][{is_overhead}That
--     is work on addresses and control, not on data. Load a run-time index once and move more with each
--     access, or use indices that are known when compiling.][{computes}Use fewer and larger tiles, fuse consecutive operations into one instruction, or move some of
--     the work to an engine that is idle.]
-- @effort [{starts_dma}Medium: the loads and stores of one place must be merged.]
--     [{is_overhead}Medium: the indexing of one place must be rewritten.]
--     [{computes}Low for larger tiles; medium for fusing or moving operations.]
-- @trade_off [{starts_dma}Larger transfers need larger buffers in SBUF.]
--     [{is_overhead}Indices fixed when compiling need a kernel for each case, and wider accesses may move data
--     that is not used.]
--     [{computes}Larger tiles take more SBUF. Another engine may be slower at the operation or round
--     differently, and adds a wait between engines.]
-- @if_empty It needs source lines or layers: compile with XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True,
--     and give the NEFF.
WITH spots AS (
    SELECT
        *, coalesce(source_line, 'layer ' || layer) AS spot,
        coalesce(sum(share) FILTER (spot IS NULL) OVER (PARTITION BY trace), 0) AS unplaced_share
    FROM saved_hot_spots
    QUALIFY spot IS NOT NULL AND row_number() OVER (PARTITION BY trace ORDER BY spot IS NULL, share DESC, spot) = 1
)
SELECT
    trace, time_ns, engine, opcode, share, spot, spot AS place,
    source_line, if(source_line IS NULL, layer, NULL) AS layer,
    _ratio(busiest_engine_ns, time_ns) AS active_share,
    -- Work on registers and jumps is overhead, as when the addresses of transfers are found at run time.
    coalesce(contains(opcode, 'DMA'), false) AS starts_dma,
    _is_setup(opcode) OR coalesce(opcode IN ('ALU_OP', 'MOVE'), false) AS is_overhead,
    NOT (starts_dma OR is_overhead) AS computes,
    CASE
        WHEN engine = 'Tensor' OR active_share < $active_share OR busiest = 'DMA' AND computes THEN false
        WHEN share > $share THEN true
        WHEN unplaced_share <= $share THEN false
    END AS fired,
    NOT fired AND share >= unplaced_share AS is_notable
FROM spots JOIN saved_overlap USING (trace)
