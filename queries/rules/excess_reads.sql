-- Is much more read from HBM than the inputs and weights hold?
--
-- This needs no tensor names, so it sees spills and reloads where those rules cannot. The bound is the
-- share of DMA time of the excess reads and writes, less those that `spills` and `reloads` name.
--
-- @title Repeated reads from HBM
-- @query traffic
-- @param share DOUBLE = 0.6: [fraction] Only for bounds. It fires when the excess is over this share of HBM reads.
-- @on_path It passes where transfers are named, as `spills`, `round_trips` and `reloads` then find any excess.
--     Otherwise it gives its bound.
-- @column hbm_read_bytes: [bytes] Read from HBM.
-- @column input_bytes: [bytes] The inputs and weights.
-- @column excess_share: [fraction] The share of reads beyond those.
-- @column extra_write_bytes: [bytes] Written beyond the size of the outputs.
-- @column named_bytes: [bytes] The excess that is known to be spills, or reloads of a named tensor.
-- @column unnamed_bytes: [bytes] The rest of the excess.
-- @evidence {hbm_read_bytes} are read for {input_bytes} of inputs and weights, so {excess_share} of the
--     reads are reloads or spilled data.[ {extra_write_bytes} more are written than the outputs hold, which
--     points to spills.][ The saving leaves out {named_bytes} that the rules spills and reloads account for.]
-- @advice Fuse or block the loops so that data is used fully while it is in SBUF, and keep intermediates there
--     (buffer=nl.sbuf). The query `tensors` names the tensors, given the NTFF with its NEFF.
-- @effort High: the data must first be identified, and its loops restructured.
-- @trade_off More data stays in SBUF at once. Blocks that outgrow it are spilled, which brings the traffic
--     back.
-- @if_empty It needs the sizes of one model's tensors, and whole executions: give the NTFF with its NEFF.
WITH reloaded AS (SELECT trace, sum(excess_bytes) AS reloaded_bytes FROM saved_tensors GROUP BY trace)
SELECT
    trace, time_ns, hbm_read_bytes, input_bytes,
    if(hbm_read_bytes > input_bytes, 1 - input_bytes / hbm_read_bytes, 0 * (input_bytes + hbm_read_bytes)) AS excess_share,
    excess_share > $share AS fired,
    if(hbm_write_bytes > necessary_bytes - input_bytes, hbm_write_bytes - necessary_bytes + input_bytes, NULL)
        AS extra_write_bytes,
    nullif(coalesce(spill_save_bytes, 0) + coalesce(spill_reload_bytes, 0) + coalesce(reloaded_bytes, 0), 0)::BIGINT
        AS named_bytes,
    hbm_read_bytes - input_bytes + coalesce(extra_write_bytes, 0) - coalesce(named_bytes, 0) AS unnamed_bytes,
    _saving(dma_ns * _ratio(unnamed_bytes, payload_bytes), slack_ns) AS recoverable_ns
FROM saved_traffic LEFT JOIN reloaded USING (trace)
