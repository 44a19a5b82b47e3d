-- How large are the DMA transfers?
--
-- Each row is a class of sizes, from min_bytes to just under twice that. A transfer reaches full
-- speed from about 4 KiB for each SBUF partition. The query `traffic` says what share of the data the
-- listed transfers cover.
--
-- @keywords small, tiny, big, DMA size, average DMA size, histogram, distribution, granularity, chunk,
--     descriptor size, payload, DMA bytes per partition, inefficient DMA, efficient, saturate
-- @window
-- @param thin_bytes BIGINT = 4096: [bytes] A transfer with less than this for each partition is thin.
-- @param small_bytes BIGINT = 32768: [bytes] A transfer of less than this is small.
-- @column trace: The trace's name.
-- @column min_bytes: [bytes] The least size of the class, a power of two.
-- @column transfers: [count] Transfers that started.
-- @column total_bytes: [bytes] What such transfers moved in the window.
-- @column share: [fraction] That, over what all the trace's transfers moved.
-- @column total_ns: [ns] Their summed durations in it. Transfers overlap, so this is not time on the clock.
-- @column partition_bytes: [bytes] The mean bytes for each partition, weighed by size. NULL without the NEFF.
-- @column thin_share: [fraction] The share of their bytes that thin transfers moved.
-- @column slow_ns: [ns] The part of total_ns in transfers that are thin or small.
-- @column tensor: The tensor with the most of that, or else of total_ns.
-- @per_trace
-- @needs DmaPacketAggregated
-- @if_empty Give a raw device profile. For an export, capture with NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.
WITH windows AS (FROM _windows($window)),
transfers AS (
    SELECT
        trace_id, variable, size, counted AND is_start AS is_started, transfer_bytes * counted::INTEGER AS transfer_bytes, clipped_ns AS ns,
        -- The half keeps a power of two from rounding into the class below.
        1::BIGINT << floor(log2(size + 0.5))::INTEGER AS min_bytes,
        size / coalesce(nullif(write_num_sbuf_partitions, 0), nullif(read_num_sbuf_partitions, 0)) AS each
    FROM _window_transfers('windows')
    WHERE size > 0 AND queue_type IS DISTINCT FROM 'instruction' AND (counted OR clipped_ns > 0)
),
by_variable AS (
    SELECT
        trace_id, min_bytes, variable, count_if(is_started) AS transfers, sum(transfer_bytes) AS moved, sum(ns) AS total_ns,
        sum(transfer_bytes * each) AS weighed, sum(transfer_bytes * sign(each)) AS shaped,
        _total(transfer_bytes, each < $thin_bytes) AS thin,
        _total(ns, coalesce(each < $thin_bytes, false) OR size < $small_bytes) AS slow
    FROM transfers
    GROUP BY ALL
)
SELECT
    name AS trace, min_bytes, sum(transfers)::BIGINT AS transfers, sum(moved)::BIGINT AS total_bytes,
    _ratio(sum(moved), sum(sum(moved)) OVER (PARTITION BY name)) AS share,
    sum(total_ns)::BIGINT AS total_ns,
    _ratio(sum(weighed), sum(shaped)) AS partition_bytes,
    _ratio(sum(thin), sum(shaped)) AS thin_share,
    sum(slow)::BIGINT AS slow_ns,
    _tensor_name(first(variable ORDER BY slow DESC, by_variable.total_ns DESC, variable)) AS tensor
FROM by_variable JOIN Trace USING (trace_id)
GROUP BY name, min_bytes
ORDER BY trace, min_bytes
