-- Does a busy engine run mostly code that the compiler made, and not NKI kernels?
--
-- No saving is claimed: a kernel is not always faster. Instructions of unknown origin count
-- neither way, so it is unknown if they could change the answer.
--
-- @title Low NKI coverage
-- @query nki_coverage
-- @param coverage DOUBLE = 0.5: [fraction] It fires when under this share of the Tensor, Vector or Scalar engine's instructions are from NKI.
-- @param active_share DOUBLE = 0.1: [fraction] Only engines that are active for this share of the time count.
-- @column instructions: [count] The engine's instructions.
-- @column nki_instructions: [count] Those from NKI.
-- @column unknown_instructions: [count] Those of unknown origin, if any.
-- @evidence [{is_busy}Of the {engine} engine's {instructions} instructions, {nki_instructions} are from NKI
--     kernels.][{is_busy} The origin of {unknown_instructions} is unknown.][{is_quiet}The Tensor, Vector and Scalar engines are
--     too little active for it to matter.]
-- @advice The query `layers` shows which parts of the model take longest. Try kernels from the NKI
--     library for those, or write your own, and measure again.
-- @effort Medium with a kernel from the library; high for one of your own.
-- @trade_off The compiler cannot fuse across a kernel's edge, so its inputs and outputs pass through HBM. A
--     kernel must be maintained for each shape and generation of hardware.
-- @if_empty It needs debug information: compile with XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and
--     give the NEFF.
WITH judged AS (
    SELECT
        *, active_share >= $active_share AND engine <> 'GpSimd' AS is_busy,
        CASE
            WHEN NOT is_busy THEN false
            WHEN nki_instructions + unknown_instructions < $coverage * instructions THEN true
            WHEN nki_instructions >= $coverage * instructions THEN false
        END AS fired
    FROM saved_nki_coverage
    QUALIFY count(nki_instructions) OVER (PARTITION BY trace) > 0
)
SELECT
    trace, fired, engine, instructions, nki_instructions, nullif(unknown_instructions, 0) AS unknown_instructions,
    is_busy, NOT is_busy AS is_quiet, engine || ' engine' AS place
FROM judged
QUALIFY row_number() OVER (
    PARTITION BY trace ORDER BY fired IS TRUE DESC, fired IS NULL DESC, is_busy DESC, active_share DESC, engine
) = 1
