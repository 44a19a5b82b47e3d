-- Is much more read from HBM than the inputs and weights hold?
--
-- This needs no tensor names, so it sees spills and reloads where those rules cannot. The saving is the
-- excess bytes' share of DMA time.
--
-- @title Repeated reads from HBM
-- @query traffic
-- @param share DOUBLE = 0.6: [fraction] It fires when the excess is over this share of HBM reads.
-- @column hbm_read_bytes: [bytes] Read from HBM.
-- @column input_bytes: [bytes] The inputs and weights.
-- @column excess_share: [fraction] The share of reads beyond those.
-- @column extra_write_bytes: [bytes] Written beyond the size of the outputs.
-- @evidence {hbm_read_bytes} are read for {input_bytes} of inputs and weights, so {excess_share} of the
--     reads are reloads or spilled data.[ {extra_write_bytes} more are written than the outputs hold, which
--     points to spills.]
-- @advice Fuse or block the loops so that data is used fully while it is in SBUF. The query `tensors`
--     names the tensors, given the NTFF with its NEFF.
-- @if_empty It needs the sizes of one model's tensors, and whole executions: give the NTFF with its NEFF.
SELECT
    trace, time_ns, hbm_read_bytes, input_bytes,
    if(hbm_read_bytes > input_bytes, 1 - input_bytes / hbm_read_bytes, 0 * (input_bytes + hbm_read_bytes)) AS excess_share,
    excess_share > $share AS fired,
    if(hbm_write_bytes > necessary_bytes - input_bytes, hbm_write_bytes - necessary_bytes + input_bytes, NULL)
        AS extra_write_bytes,
    _saving(dma_ns * _ratio(hbm_read_bytes - input_bytes, payload_bytes), slack_ns) AS recoverable_ns
FROM saved_traffic
