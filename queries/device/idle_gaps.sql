-- What was an engine waiting for in its longest idle gaps?
--
-- A gap lies between two periods of work of one engine, within one execution. Its cause is the
-- semaphore that was last to reach the value that the next instruction, or a wait in the gap, asked
-- for. If none did so in the second half of the gap, the cause is NULL: the engine may have been
-- fetching code. A gap that ends in DRAIN is a wait for the other engines, as an execution starts or
-- ends. Engines wait in parallel, so the gaps of several do not add up to lost time.
--
-- @keywords stall, bubble, blocked, starved, semaphore, wait, pause, why idle, sitting
-- @window
-- @param engine VARCHAR = NULL: Tensor, Vector, Scalar, GpSimd or Sync. By default each trace's busiest compute engine.
-- @param pcore_idx BIGINT = NULL: The physical core. By default the one on which that engine is busier.
-- @param top BIGINT = 100: [count] Gaps for each trace; the longest come first.
-- @column trace: The trace's name.
-- @column engine: The engine.
-- @column pcore_idx: Its physical core.
-- @column start_ts: [ns] When the gap began.
-- @column end_ts: [ns] When it ended.
-- @column gap_ns: [ns] Its length.
-- @column is_lead_in: Whether it began before the execution's first compute instruction.
-- @column next_opcode: The instruction that ended it.
-- @column source_line: That instruction's line.
-- @column semaphore: The condition that held it, such as `S[8]>=16`.
-- @column waited_for: What raised the semaphore: an engine, or `DMA`, which may be a collective's.
-- @column tensor: The tensor of the transfer that did, if it was one.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-instruction-trace.
WITH windows AS (FROM _windows($window)),
spans AS NOT MATERIALIZED (SELECT * REPLACE (coalesce(pcore_idx, 0) AS pcore_idx) FROM _engine_spans()),
work AS NOT MATERIALIZED (FROM _within('spans', 'windows')),
chosen AS (
    SELECT trace_id, engine, pcore_idx
    FROM work
    WHERE coalesce(engine = _engine_name($engine), engine <> 'Sync') AND coalesce(pcore_idx = $pcore_idx, true)
    GROUP BY trace_id, engine, pcore_idx
    QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY sum(end_ts - start_ts) DESC, engine, pcore_idx) = 1
),
-- The periods of one engine are disjoint. Empty ones at each execution's ends mark the pauses between.
fenced AS (
    SELECT trace_id, start_ts, end_ts, 0 AS fence FROM work SEMI JOIN chosen USING (trace_id, engine, pcore_idx)
    UNION ALL
    SELECT trace_id, unnest([start_ts, end_ts]), unnest([start_ts, end_ts]), 1 FROM _frames($window)
),
longest AS (
    SELECT trace_id, unnest(max_by((start_ts, end_ts), (end_ts - start_ts, -start_ts), greatest($top, 1))) AS bounds
    FROM (
        SELECT trace_id, lag(end_ts) OVER by_time AS start_ts, start_ts AS end_ts, fence + lag(fence) OVER by_time AS fences
        FROM fenced AS period
        WINDOW by_time AS (PARTITION BY trace_id ORDER BY period.start_ts, fence DESC)
    )
    WHERE end_ts > start_ts AND fences = 0
    GROUP BY trace_id
),
gaps AS (SELECT chosen.*, bounds[1] AS gap_start, bounds[2] AS gap_end FROM longest JOIN chosen USING (trace_id)),
own AS NOT MATERIALIZED (
    SELECT * REPLACE (coalesce(pcore_idx, 0) AS pcore_idx) FROM _real_instructions()
),
nexts AS (
    SELECT
        gaps.*, opcode, operands, coalesce(nki_source_location, bir_debug_info_source_location) AS source_line
    FROM gaps JOIN own USING (trace_id, engine, pcore_idx)
    WHERE start_ts = gap_end AND NOT is_wait(opcode)
    QUALIFY row_number() OVER (PARTITION BY trace_id, gap_start ORDER BY pc, opcode) = 1
),
waits AS (
    SELECT gaps.*, operands
    FROM (FROM own SEMI JOIN chosen USING (trace_id, engine, pcore_idx) WHERE is_wait(opcode)) AS wait
    ASOF JOIN gaps ON wait.trace_id = gaps.trace_id AND wait.end_ts > gap_start
    WHERE wait.start_ts <= gap_end
),
conditions AS (
    SELECT
        trace_id, pcore_idx, gap_start, gap_end,
        unnest(regexp_extract(operands, 'S\[(\d+)\](?: \((\w+)\))?([>=]=)(\d+)', ['number', 'owner', 'test', 'wanted']))
    FROM (FROM nexts UNION ALL BY NAME FROM waits)
),
causes AS (
    SELECT
        asked.trace_id, asked.pcore_idx, gap_start, "timestamp" AS released_ts, number,
        'S[' || number || ']' || test || wanted AS semaphore,
        coalesce(nullif(owner, ''), update_source) AS raiser
    FROM conditions AS asked JOIN SemaphoreUpdate AS change
        ON change.trace_id = asked.trace_id AND coalesce(change.pcore_idx, 0) = asked.pcore_idx
        AND regexp_extract(id, '\d+') = number AND value = try_cast(wanted AS INTEGER)
    WHERE "timestamp" BETWEEN gap_start + (gap_end - gap_start) // 2 AND gap_end
    QUALIFY row_number() OVER (PARTITION BY asked.trace_id, gap_start ORDER BY "timestamp" DESC, number) = 1
),
transfers AS (
    SELECT causes.trace_id, gap_start, first(variable ORDER BY abs(end_ts - released_ts), variable) AS variable
    FROM causes JOIN _kernel_transfers() AS transfer
        ON transfer.trace_id = causes.trace_id AND coalesce(transfer.pcore_idx, 0) = causes.pcore_idx
        AND regexp_extract(semaphore_id, '\d+') = number
    WHERE start_ts <= released_ts AND end_ts >= gap_start
    GROUP BY ALL
)
SELECT
    Trace.name AS trace, gaps.engine, gaps.pcore_idx, gaps.gap_start AS start_ts, gaps.gap_end AS end_ts,
    gaps.gap_end - gaps.gap_start AS gap_ns, coalesce(gaps.gap_start < lead_in.end_ts, false) AS is_lead_in,
    opcode AS next_opcode, source_line, semaphore,
    if(raiser = 'AXI' OR raiser LIKE 'q%', 'DMA', raiser) AS waited_for, _tensor_name(variable) AS tensor
FROM gaps
LEFT JOIN nexts USING (trace_id, gap_start)
LEFT JOIN causes USING (trace_id, gap_start)
LEFT JOIN transfers USING (trace_id, gap_start)
JOIN Trace USING (trace_id)
ASOF LEFT JOIN _lead_ins($window) AS lead_in
    ON lead_in.trace_id = gaps.trace_id AND gaps.gap_start >= lead_in.start_ts
WHERE $top > 0
ORDER BY trace, gap_ns DESC, gaps.gap_start
