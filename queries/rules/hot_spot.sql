-- Does one opcode, line or layer hold most of the time of the engine that limits the run?
--
-- Matmuls are what the Tensor engine is for, so that engine passes; `tensor_efficiency` judges it. So does
-- an engine that is less active than DMA, unless the line may be holding transfers up. No saving is
-- claimed, as the profile does not tell how much of the work is needed.
--
-- @title One operation holds the busiest engine
-- @query hot_spots
-- @param share DOUBLE = 0.5: [fraction] It fires when one opcode has over this share of the engine's time on the
--     critical path or, without one, when one line or layer has that of the busiest engine's time.
-- @param active_share DOUBLE = 0.25: [fraction] And that engine is this share of the critical path or, without one,
--     of the time.
-- @on_path It takes the one of Vector, Scalar and GpSimd that is longest on the critical path, and its longest
--     opcode that no other rule explains. The replay removes that opcode. Unless it only copies, casts or fills,
--     that is a bound.
-- @column share: [fraction] The place's share of the engine's time.
-- @column active_share: [fraction] The engine's share of the time.
-- @evidence The busiest compute engine, {engine}, is active for {active_share} of the time[{fired}, and spends {share} of that
--     here, chiefly in {opcode}][{is_notable}, and spends {share} of that at {spot}].
-- @advice [{starts_dma}The engine is busy starting transfers. Move the same data in fewer and larger calls of
--     nisa.dma_copy.][{is_overhead}That is work on addresses and control, not on data. Load a run-time index once
--     and move more with each access, or use indices that are known when compiling.][{copies}Drop the copy: let the
--     instruction that makes the data write it where it is needed (dst), in its final dtype, or let the next one
--     read PSUM directly. Share the copies that remain between Vector and Scalar (the engine argument of
--     nisa.tensor_copy).][{computes}Use fewer and larger tiles, fuse consecutive operations into one instruction
--     (nisa.activation with scale, bias and reduce_op; nisa.tensor_scalar with two operators;
--     nisa.scalar_tensor_tensor), or move some of the work to an engine that is idle.]
-- @effort [{copies}Low: the destination or engine of one instruction.]
--     [{starts_dma}Medium: the loads and stores of one place must be merged.]
--     [{is_overhead}Medium: the indexing of one place must be rewritten.]
--     [{computes}Low for larger tiles; medium for fusing or moving operations.]
-- @trade_off [{copies}A result that stays in PSUM holds one of its 8 banks for longer.]
--     [{starts_dma}Larger transfers need larger buffers in SBUF.]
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
    coalesce(opcode IN ('COPY', 'CAST', 'MEMSET'), false) AS copies,
    NOT (starts_dma OR is_overhead OR copies) AS computes,
    CASE
        WHEN engine = 'Tensor' OR active_share < $active_share OR busiest = 'DMA' AND (computes OR copies) THEN false
        WHEN share > $share THEN true
        WHEN unplaced_share <= $share THEN false
    END AS fired,
    NOT fired AND share >= unplaced_share AS is_notable
FROM spots JOIN saved_overlap USING (trace)
