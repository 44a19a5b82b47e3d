-- Is an input or weight loaded again and again?
--
-- The bound is the excess bytes' share of DMA time. A tensor that both physical cores load must pass 2.
--
-- @title Reloaded tensors
-- @query tensors
-- @param factor DOUBLE = 1.5: [ratio] It fires when a tensor is loaded more than this many times over.
-- @on_path It compares what each core loads of a tensor with its size, or with what is stored to it if that is
--     more. The replay shortens those transfers, and the instructions that start them, to one load of it. For a
--     tensor that is larger than SBUF, that is a bound.
-- @column reload_factor: [ratio] How many times over the worst one is loaded.
-- @column size_bytes: [bytes] Its size.
-- @column excess_bytes: [bytes] The excess of all such tensors.
-- @column others: [count] Other such tensors.
-- @evidence {tensor} ({size_bytes}) is loaded {reload_factor} times over.[ More tensors are reloaded too
--     ({others}).][ In all, {excess_bytes} are loaded in excess.]
-- @advice Hoist the nisa.dma_copy out of the loop that repeats it, or block the loops so that each tile is used
--     fully while it is in SBUF.
-- @effort Low if the tensor fits in SBUF and the load can be hoisted; medium for blocking the loops.
-- @trade_off What is kept takes SBUF from other tiles and from double buffers. If it does not fit, spills
--     replace the reloads.
-- @if_empty It needs named transfers: give the NTFF with its NEFF, or capture with NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.
WITH loaded AS (
    SELECT *, reload_factor > greatest($factor, cores) AS is_over
    FROM saved_tensors WHERE reload_factor IS NOT NULL
),
worst AS (
    SELECT
        trace, tensor, size_bytes, reload_factor, source_line, is_over,
        sum(excess_bytes) FILTER (is_over) OVER own AS excess, count(*) FILTER (is_over) OVER own AS over
    FROM loaded
    WINDOW own AS (PARTITION BY trace)
    QUALIFY row_number() OVER (own ORDER BY is_over DESC, excess_bytes DESC, loaded_bytes DESC, tensor) = 1
)
SELECT
    trace, time_ns, tensor, size_bytes, reload_factor, excess AS excess_bytes,
    if(over > 1, over - 1, NULL) AS others,
    CASE WHEN is_over THEN true WHEN coverage >= 0.95 THEN false END AS fired,
    _saving(dma_ns * _ratio(excess, payload_bytes), slack_ns) AS recoverable_ns,
    source_line, _place('tensor ' || tensor, source_line) AS place
FROM saved_traffic JOIN worst USING (trace)
