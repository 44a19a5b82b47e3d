-- How much did each DMA queue move, and how fast?
--
-- The figures come from packets, which cover dynamic DMA too. Queues run at the same time, so
-- their active times do not add up. A queue of type `instruction` fetches code, not tensors.
-- Copies between host and device, and the queues of collectives, are not the kernel's and are left out.
--
-- @keywords queue bandwidth, DMA throughput, per queue, packets, software DGE, hardware DGE, static DMA,
--     dynamic DMA
-- @window
-- @column trace: The trace's name.
-- @column pcore_idx: The physical core, where the trace says.
-- @column queue: The queue's name, or Q and its number. The one that moved most comes first.
-- @column queue_type: What the queue carries, or how its descriptors are made.
-- @column packets: [count] Packets that started.
-- @column total_bytes: [bytes] What was moved. A packet that crosses an edge of the window counts in proportion.
-- @column active_ns: [ns] When at least one packet was in flight.
-- @column bandwidth: [bytes/s] The rate while active.
-- @per_trace
-- @needs DmaPacket
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-dma-trace. A summary alone has no queues: see the query `summary`.
WITH windows AS (FROM _windows($window)),
packets AS NOT MATERIALIZED (
    SELECT
        -- One key, since a struct compares equal where its fields are NULL. A name is part of it
        -- only for want of a number: some exports name a queue once for each DMA engine.
        {
            trace_id: trace_id, pcore_idx: pcore_idx, idx: queue_idx, type: queue_type,
            name: if(queue_idx IS NULL, queue_name, NULL)
        } AS id,
        trace_id, queue_idx, queue_name, transfer_bytes, start_ts, end_ts
    FROM _kernel_packets()
),
spans AS NOT MATERIALIZED (
    SELECT
        {trace_id: trace_id, pcore_idx: pcore_idx, idx: queue_idx, type: queue_type, name: NULL} AS id,
        trace_id, start_ts, end_ts
    FROM _dma_spans() WHERE queue_idx IS NOT NULL
    UNION ALL
    SELECT id, trace_id, start_ts, end_ts FROM packets WHERE queue_idx IS NULL
),
clipped AS (FROM _within('spans', 'windows')),
queues AS (
    SELECT
        id,
        min(queue_name) AS packet_label,
        _total(1, counted) AS packets,
        sum(_window_part(transfer_bytes, start_ts, end_ts, window_start, window_end))::BIGINT AS total_bytes,
        sum(clipped_ns) AS packet_ns
    FROM (
        SELECT
            *,
            in_window(start_ts, window_start, window_end) AS counted,
            clip_ns(start_ts, end_ts, window_start, window_end) AS clipped_ns
        FROM packets JOIN windows USING (trace_id)
    )
    GROUP BY id
),
labels AS (
    SELECT trace_id, coalesce(pcore_idx, 0) AS core, idx, min(name) AS label
    FROM DmaQueuesInfo
    GROUP BY ALL
    HAVING count(DISTINCT name) = 1
)
SELECT
    Trace.name AS trace,
    queues.id.pcore_idx AS pcore_idx,
    coalesce(label, packet_label, 'Q' || queues.id.idx) AS queue,
    queues.id.type AS queue_type,
    packets,
    total_bytes,
    coalesce(union_ns, packet_ns)::BIGINT AS active_ns,
    _ratio(total_bytes * 1e9, active_ns) AS bandwidth
FROM queues
JOIN Trace ON Trace.trace_id = queues.id.trace_id
LEFT JOIN union_ns('clipped', ['id']) AS unions ON unions.id IS NOT DISTINCT FROM queues.id
LEFT JOIN labels
    ON labels.trace_id = queues.id.trace_id
    AND labels.core = coalesce(queues.id.pcore_idx, 0)
    AND labels.idx = queues.id.idx
    -- Code is fetched under the same number as the lookup tables, whose queues have the names.
    AND queues.id.type IS DISTINCT FROM 'instruction'
WHERE packets > 0 OR packet_ns > 0
ORDER BY trace, total_bytes DESC NULLS LAST, pcore_idx, queue, queue_type, queues.id.idx
