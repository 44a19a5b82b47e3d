-- Do the figures worked out from the rows agree with the vendor's stored summary?
--
-- A figure that differs means that rows are missing, or that this version of the vendor's tools
-- defines it otherwise. Exports cut times to whole nanoseconds, so a time may be out by 1 ns for each
-- row behind it. Counts, bytes and FLOPs must be equal. Only figures that both sides have are shown.
-- The vendor does not say whether its DMA figures include the host's copies and the queues of collectives, or
-- its collectives barriers, so a trace that has such rows is not compared on those figures.
--
-- @keywords Neuron Explorer, neuron-profile, match, mismatch, cross-check, same numbers, disagree, recomputed
-- @column trace: The trace's name.
-- @column figure: The column of Summary. Those that differ come first.
-- @column vendor: The stored value; times are in seconds.
-- @column ours: The value from the rows.
-- @column difference: [fraction] Ours less the vendor's, over the vendor's.
-- @column agrees: Whether they agree.
-- @per_trace
-- @needs Summary
-- @if_empty Give an export of the vendor's that has both its summary and its rows.
-- The summary of a raw trace is ours, not the vendor's.
WITH stored AS (FROM _own_summary() ANTI JOIN (FROM Trace WHERE format = 'ntff') USING (trace_id)),
windows AS (FROM _whole((SELECT list(trace_id) FROM stored))),
sides AS (
    SELECT trace_id, is_ours, COLUMNS(
        '^(\w+_engine_(active_time|instruction_(time|count))|dma_(active|packet)_time|(hardware|transpose)_flops|(hbm|sbuf)_(read|write)_bytes|spill_(save|reload)_bytes|matmul_instruction_count|dma_transfer_(count|total_bytes)|cc_op_(count|time|active_time))$'
    )::DOUBLE
    FROM (
        SELECT *, false AS is_ours FROM stored
        UNION ALL BY NAME
        SELECT *, true AS is_ours FROM _summary_figures('windows', with_bytes := false)
    )
),
pairs AS (
    SELECT trace_id, figure, max(amount) FILTER (NOT is_ours) AS vendor, max(amount) FILTER (is_ours) AS ours
    FROM (UNPIVOT sides ON COLUMNS(* EXCLUDE (trace_id, is_ours)) INTO NAME figure VALUE amount)
    WHERE isfinite(amount)
    GROUP BY ALL
),
behind AS (
    SELECT trace_id, lower(engine) AS part, count(*) AS row_count FROM _real_instructions() GROUP BY ALL
    UNION ALL SELECT trace_id, 'dma', count(*) FROM DmaPacket GROUP BY ALL
    UNION ALL SELECT trace_id, 'cc', count(*) FROM CcOp GROUP BY ALL
),
undocumented AS (
    SELECT DISTINCT trace_id, 'dma' AS part FROM _queue_spans() WHERE NOT _is_kernel_dma(queue_type)
    UNION ALL
    SELECT DISTINCT trace_id, 'cc' FROM (FROM CcOp WHERE operation IS DISTINCT FROM 'Invalid' EXCEPT FROM _device_collectives())
)
SELECT
    name AS trace, figure, vendor, ours, if(ours = vendor, 0, _ratio(ours - vendor, vendor)) AS difference,
    abs(ours - vendor) <= if(ends_with(figure, '_time'), (coalesce(row_count, 0) + 0.001) * 1e-9, 0) AS agrees
FROM (SELECT *, split_part(figure, '_', 1) AS part FROM pairs)
LEFT JOIN behind USING (trace_id, part) JOIN Trace USING (trace_id)
ANTI JOIN undocumented USING (trace_id, part)
WHERE vendor IS NOT NULL AND ours IS NOT NULL
ORDER BY trace, agrees, figure
