-- Is GpSimd kept busy with the addresses or descriptors of transfers?
--
-- The bound is the time of such work, up to what the busiest other unit leaves. GpSimd must be the busiest
-- unit. A summary has no opcodes, so all of GpSimd's time counts if the packets that it describes are many and
-- tiny.
--
-- @title GpSimd busy with addresses and descriptors
-- @query engines
-- @param share DOUBLE = 0.25: [fraction] It fires when such work is over this share of the critical path or, for a
--     bound, of the time.
-- @param packet_bytes BIGINT = 256: [bytes] Only for a summary: the packets must average no more than this.
-- @param packets BIGINT = 10000: [count] And be at least this many.
-- @on_path For addresses (TENSOR_LOAD, ALU_OP and the like, on the engine that starts the transfers), the replay
--     merges the transfers of each tensor up to 512 KiB, and shortens that work as much. If they cannot be merged,
--     and for descriptors that no other rule explains, the work is removed, which gives a bound.
-- @column active_share: [fraction] GpSimd's share of the time.
-- @column address_ns: [ns] Its time on addresses.
-- @column descriptor_ns: [ns] Its time on descriptors.
-- @column packets: [count] The packets that it described.
-- @column packet_bytes: [bytes] Their mean size.
-- @evidence GpSimd is active for {active_share} of the time.[ It works out addresses for {address_ns}, and makes
--     descriptors for {descriptor_ns}.][ It makes descriptors for {packets} packets of {packet_bytes} on average.]
-- @advice [{for_addresses}Move more for each address: load a run-time index once, and fetch all that it selects
--     with one nisa.dma_copy (.ap() with scalar_offset, or vector_offset for many rows), not tile by tile.]
--     [{for_descriptors}Give each nisa.dma_copy long contiguous runs, so that it needs fewer descriptors. Then take
--     them off GpSimd: dge_mode=nisa.dge_mode.hwdge from Trn2 on, or nisa.dge_mode.none where addresses are known
--     when compiling.]
-- @effort [{for_addresses}Medium: the loads of one loop must be merged.] [{for_descriptors}Low for dge_mode; medium
--     for a new layout.]
-- @trade_off [{for_addresses}Larger transfers need larger buffers in SBUF, and may move data that is not used.]
--     [{for_descriptors}Gathers and scatters need GpSimd (swdge). A transfer by hwdge costs Sync or Scalar about
--     600 ns, and descriptors made beforehand take HBM.]
-- @if_empty It needs instructions, or a summary that counts software-generated packets.
WITH measured AS (
    SELECT
        trace, _total(active_ns, work = 'addresses') AS address_ns, _total(active_ns, work = 'descriptors') AS descriptor_ns
    FROM saved_overheads GROUP BY trace
),
stated AS (
    SELECT
        name AS trace, software_dynamic_dma_packet_count AS packets,
        _ratio(software_dynamic_dma_size, software_dynamic_dma_packet_count) AS packet_bytes
    FROM _own_summary() JOIN Trace USING (trace_id) ANTI JOIN measured ON trace = name
),
others AS (
    SELECT trace, max(active_ns) FILTER (engine = 'GpSimd') AS gpsimd_ns,
        max(active_ns) FILTER (engine NOT IN ('GpSimd', 'Sync')) AS others_ns
    FROM saved_engines GROUP BY trace
)
SELECT
    trace, time_ns, address_ns, descriptor_ns, packets, packet_bytes, _ratio(gpsimd_ns, time_ns) AS active_share,
    least(address_ns + descriptor_ns, gpsimd_ns) AS work_ns,
    work_ns > $share * time_ns AND gpsimd_ns >= greatest(others_ns, dma_ns) AND CASE
        WHEN descriptor_ns IS NOT NULL THEN descriptor_ns > 0
        WHEN packets >= $packets AND packet_bytes <= $packet_bytes THEN true
    END AS fired,
    coalesce(address_ns > descriptor_ns, false) AS for_addresses, NOT for_addresses AS for_descriptors,
    _saving(work_ns, time_ns - greatest(others_ns, dma_ns)) AS recoverable_ns,
    'GpSimd engine' AS place, 'GpSimd' AS engine
FROM saved_overlap JOIN others USING (trace) LEFT JOIN measured USING (trace) LEFT JOIN stated USING (trace)
