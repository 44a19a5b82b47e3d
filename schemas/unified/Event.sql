-- A span from any layer: an instruction, a DMA packet, a collective, or an event of the runtime, hardware or framework.
-- Transfers are left out, as their packets are here. Layers describe the same time from different heights, so total
-- within one source. Times of different traces compare only where clock is `epoch`.
CREATE VIEW Event (
    trace_id, -- INTEGER The trace that the span belongs to; see Trace.
    source, -- VARCHAR `instruction`, `dma`, `collective`, or a system event's trace_event_source (`system` if it has none).
    track, -- VARCHAR Where it ran, such as `pcore 0 Tensor` or `process 7 (python) thread 9`. Names repeat across traces and sources.
    name, -- VARCHAR The opcode, the tensor moved (else the queue type), the collective or the event's name.
    start_ts, -- BIGINT [ns] When it began, on the clock named in clock.
    end_ts, -- BIGINT [ns] When it ended, on the same clock.
    duration_ns, -- BIGINT [ns] end_ts minus start_ts.
    id, -- BIGINT Its id in Instruction, DmaPacket or SystemProfileEvents, or its CcOp.op_id.
    clock -- VARCHAR `epoch` for Unix time; `trace` where the trace's offset from Unix time is unknown.
) AS
WITH spans AS (
    SELECT
        trace_id, 'instruction' AS source,
        concat_ws(' ', 'pcore ' || pcore_idx, coalesce(engine, 'unknown engine')) AS track,
        opcode AS name, start_ts, end_ts, duration_ns, id
    FROM Instruction WHERE coalesce(sub_row, 0) = 0
    UNION ALL
    SELECT
        trace_id, 'dma',
        concat_ws(
            ' ', 'pcore ' || pcore_idx,
            CASE WHEN is_host_device_dma THEN 'host-device' WHEN queue_type = 'collectives' THEN 'collective' END,
            'DMA', engine_idx
        ),
        coalesce(nullif(variable, 'unknown'), queue_type, 'packet'), start_ts, end_ts, duration_ns, id
    FROM DmaPacket
    UNION ALL
    SELECT
        trace_id, 'collective', concat_ws(' ', 'collectives', 'stream ' || stream_id),
        operation, start_ts, end_ts, duration_ns, op_id
    FROM CcOp
    UNION ALL
    SELECT
        trace_id, coalesce(trace_event_source, 'system'),
        concat_ws(
            ' ', instance_id, 'process ' || process_id, '(' || process_name || ')',
            -- A hardware event ran on a core, whichever thread reported it.
            CASE WHEN trace_event_source = 'neuron_hw'
                THEN concat_ws(' ', 'core', nc_idx, 'pcore ' || pcore_idx)
                ELSE concat_ws(' ', 'thread', thread_id, '(' || thread_name || ')')
            END,
            'stream ' || framework_stream_id
        ),
        name, start_ts, end_ts, duration_ns, id
    FROM SystemProfileEvents
)
SELECT
    trace_id, source, track, spans.name,
    start_ts + coalesce(epoch_offset_ns, 0) AS start_ts,
    end_ts + coalesce(epoch_offset_ns, 0) AS end_ts,
    duration_ns, id,
    -- Exporters differ in whether host times are Unix times. No other clock has run for 1e18 ns, 31 years.
    CASE WHEN epoch_offset_ns IS NOT NULL OR spans.start_ts >= 1_000_000_000_000_000_000 THEN 'epoch' ELSE 'trace' END AS clock
FROM spans LEFT JOIN Trace USING (trace_id);
