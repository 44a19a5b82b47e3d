-- Does intermediate data make round trips through HBM?
--
-- The bound is the spilled bytes' share of DMA time.
--
-- @title Spills to HBM
-- @query tensors
-- @param reload_share DOUBLE = 0.25: [fraction] It fires when reloads of spilled data are over this share of HBM
--     reads, or the spills are over this share of the critical path.
-- @param sbuf_share DOUBLE = 0.3: [fraction] Only for bounds. It also fires when saves are over this share of SBUF
--     reads, or reloads of SBUF writes. This test is left out for raw traces and for exports of tools before 2.32,
--     whose SBUF bytes count one partition.
-- @param small_bytes BIGINT = 4096: [bytes] Only on the critical path: a tensor whose stores average no more than
--     this is left to `round_trips`.
-- @on_path It finds scratch tensors that are both stored and loaded. The replay removes their transfers and the
--     instructions that start them. Where transfers have no names, it gives its bound.
-- @column spill_save_bytes: [bytes] Spilled.
-- @column spill_reload_bytes: [bytes] Brought back.
-- @column read_share: [fraction] That, over HBM reads.
-- @evidence {spill_save_bytes} go out to HBM and {spill_reload_bytes} come back.[{fired} Those reloads are
--     {read_share} of all reads.]
-- @advice Keep the intermediate in SBUF (buffer=nl.sbuf): fuse the loops that produce and consume it. If the
--     compiler spilled it, use smaller tiles, and allocate them inside the loop that uses them.
-- @effort Low for smaller tiles; high for fusing loops.
-- @trade_off Smaller tiles mean more instructions and smaller transfers. A fused loop keeps the inputs of both
--     parts in SBUF, and a reduction between them may have to become a running one.
-- @if_empty It needs spill figures, which some exports lack: give the NTFF with its NEFF.
SELECT
    trace, time_ns, spill_save_bytes, spill_reload_bytes,
    _ratio(spill_reload_bytes, hbm_read_bytes) AS read_share,
    CASE WHEN spill_save_bytes + spill_reload_bytes IS NOT NULL THEN
        (read_share > $reload_share OR counts_one_partition IS NULL AND (
            spill_save_bytes > $sbuf_share * sbuf_read_bytes OR spill_reload_bytes > $sbuf_share * sbuf_write_bytes
        )) IS TRUE
    END AS fired,
    _saving(dma_ns * _ratio(spill_save_bytes + spill_reload_bytes, payload_bytes), slack_ns) AS recoverable_ns,
    tensor, source_line, _place('tensor ' || tensor, source_line) AS place
FROM saved_traffic
LEFT JOIN (
    SELECT DISTINCT name AS trace, true AS counts_one_partition FROM Trace LEFT JOIN Metadata USING (trace_id)
    WHERE format = 'ntff' OR TRY_CAST(regexp_extract(explorer_version, '^2\.(\d+)', 1) AS INTEGER) < 32
) USING (trace)
LEFT JOIN (
    FROM saved_tensors WHERE type = 'SPILL'
    QUALIFY row_number() OVER (PARTITION BY trace ORDER BY moved_bytes DESC, tensor) = 1
) USING (trace)
