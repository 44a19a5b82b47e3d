-- Can this capture be trusted, and what does it lack?
--
-- A row is one limit; a trace without any has no row. `error` means that events or files were lost,
-- `warning` that figures are in doubt, and `info` that some questions cannot be answered. The checks
-- are of the whole capture. `agreement` compares our figures with the vendor's.
--
-- @keywords valid, complete, incomplete, dropped events, dropped notifications, profile buffer overflow, lost,
--     missing, truncated, corrupt, reliable, sanity, data quality, warning, error, problem, wrong with the
--     profile
-- @column trace: The trace's name; NULL for a file that gave none.
-- @column code: The check, or the code of an IngestIssue.
-- @column severity: error, warning or info. The worst comes first.
-- @column count: [count] The records, files or executions concerned.
-- @column message: What is wrong, and what to do about it.
-- @column path: The file, if one is at fault.
-- @needs Trace
-- @if_empty No check found anything wrong.
WITH instructions AS (
    SELECT
        trace_id, count(*) AS held,
        bool_or(coalesce(_source_line(nki_source_location, bir_debug_info_source_location), _known_name(layer)) IS NOT NULL)
            AS has_places
    FROM _real_instructions() GROUP BY trace_id
),
packets AS (
    SELECT trace_id, sum(transfer_bytes) FILTER (queue_type IS DISTINCT FROM 'instruction') AS payload_bytes
    FROM _kernel_packets() GROUP BY trace_id
),
transfers AS (
    SELECT trace_id, sum(transfer_bytes) AS listed_bytes FROM DmaPacketAggregated GROUP BY trace_id
),
runs AS (FROM _model_runs(NULL)),
found AS (
    SELECT trace_id, code, severity, sum("count")::BIGINT AS "count", message, path
    FROM IngestIssue
    WHERE severity <> 'info' OR code IN ('missing_neff', 'estimated_hbm_bytes', 'not_aligned', 'not_linked') OR code LIKE 'filtered%'
    GROUP BY ALL
    UNION ALL
    SELECT
        trace_id, if(is_minor, 'no_compiler_metrics', 'vendor_warning'), if(is_minor, 'info', 'warning'), count(*),
        'The exporter warned: ' || message, NULL
    FROM (SELECT *, regexp_matches(message, '(?i)missing (compiler metrics|HLO stats)') AS is_minor FROM _exporter_warnings())
    WHERE category IS DISTINCT FROM 'Incomplete' AND message IS NOT NULL
    GROUP BY ALL
    UNION ALL
    SELECT
        trace_id, 'lost_events', 'error', NULL,
        'Events are missing, so counts and totals are lower bounds.' || if(
            kind = 'system', ' If the buffer overflowed, raise NEURON_RT_INSPECT_SYS_TRACE_MAX_EVENTS_PER_NC.', ''
        ), NULL
    FROM Trace
    WHERE is_sampled AND is_filtered IS NOT TRUE OR trace_id IN (SELECT trace_id FROM IngestIssue WHERE code = 'dropped_events')
    UNION ALL
    SELECT
        trace_id, 'no_instructions', 'info', NULL,
        'There are no instructions, so nothing can be traced to its place. Give the NTFF and its NEFF, or a full export.', NULL
    FROM Trace ANTI JOIN instructions USING (trace_id) WHERE kind = 'device'
    UNION ALL
    SELECT
        trace_id, 'rows_missing', 'warning', stated - held,
        'The stored summary counts over 1% more instructions than there are rows. The query `agreement` compares them.', NULL
    FROM instructions JOIN (
        SELECT trace_id, list_sum([*COLUMNS('_engine_instruction_count$')])::BIGINT AS stated FROM _own_summary()
    ) USING (trace_id)
    ANTI JOIN (FROM Trace WHERE is_filtered) USING (trace_id)
    WHERE stated > 1.01 * held
    UNION ALL
    SELECT
        trace_id, 'no_dma', 'info', NULL,
        'There are no DMA packets, so data movement and idle time are unknown. Give the NTFF, or an export that keeps DMA.', NULL
    FROM instructions ANTI JOIN packets USING (trace_id)
    UNION ALL
    SELECT
        trace_id, 'unlisted_dma', 'info', NULL,
        'Transfers are listed for under 95% of the DMA bytes, so figures by tensor and transfer size are partial. '
        || 'Capture with NEURON_RT_ENABLE_DGE_NOTIFICATIONS=1.', NULL
    FROM packets LEFT JOIN transfers USING (trace_id) WHERE coalesce(listed_bytes, 0) < 0.95 * payload_bytes
    UNION ALL
    SELECT
        trace_id, 'no_debug_info', 'info', NULL,
        'No instruction has a source line or a layer. Compile with XLA_IR_DEBUG=1 and '
        || 'XLA_HLO_DEBUG=1, or NKI_DEBUG_INFO=True for a kernel.', NULL
    FROM instructions ANTI JOIN (FROM IngestIssue WHERE code = 'missing_neff') USING (trace_id) WHERE NOT has_places
    UNION ALL
    SELECT
        device_trace_id, 'warm_up', 'warning', count(*),
        'The device trace holds only warm-up, which is over 20% slower than later executions. Trace a later one.', NULL
    FROM runs WHERE device_trace_id IS NOT NULL GROUP BY device_trace_id HAVING bool_and(is_warm_up)
    UNION ALL
    SELECT
        trace_id, 'only_first_executions', 'info', count(*),
        'No model ran twice on a core, so the system trace may show only warm-up. Capture several steps.', NULL
    FROM runs GROUP BY trace_id HAVING max(ordinal) = 1
    UNION ALL
    SELECT
        trace_id, 'missing_ranks', 'info', world_size - ranks,
        format('The job has {} ranks, of which {} open. A rank that holds it back may be among the others.',
            world_size, ranks || if(ranks = 1, ' is', ' are')), NULL
    FROM _worlds(), (SELECT greatest(count(DISTINCT rank), 1) AS ranks FROM Trace) WHERE world_size > ranks
    UNION ALL
    SELECT
        trace_id, 'python_stacks', 'info', count(*),
        'Python calls were traced (with_stack), which slows the host. Take host times from a run without.', NULL
    FROM SystemProfileEvents WHERE category = 'python_function' GROUP BY trace_id
)
SELECT name AS trace, code, severity, "count", message, found.path
FROM found LEFT JOIN Trace USING (trace_id)
ORDER BY list_position(['error', 'warning', 'info'], severity), trace, code, message, found.path
