-- What was an engine waiting for in its longest idle gaps?
--
-- A gap lies between two periods of work of one engine, in one execution: a typical one of those in the
-- window. Its cause is the blocker of the instruction that ends it. Engines wait in parallel, and one that has
-- nothing left to do waits too, so a gap is lost time only where `slack_ns` is small.
--
-- @keywords bubble, stalls, semaphore wait condition, stall reason, cause, why idle, pause, sitting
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
-- @column waited_for: What raised the semaphore: an engine or `DMA`. Otherwise `code` for a fetch of code, and NULL if unknown.
-- @column tensor: The tensor of the transfer that did, if it was one.
-- @column slack_ns: [ns] How much later the next instruction could have ended without making the kernel longer.
-- @column execution: The execution that was analysed.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-instruction-trace.
WITH nodes AS NOT MATERIALIZED (
    SELECT *, unit AS engine FROM CausalNode WHERE source_table = 'Instruction' AND NOT is_wait(opcode)
),
work AS (
    SELECT nodes.* REPLACE (greatest(start_ts, window_start) AS start_ts, least(end_ts, window_end) AS end_ts), window_start
    FROM nodes JOIN _windows($window) USING (trace_id)
    WHERE clip_ns(nodes.start_ts, nodes.end_ts, window_start, window_end) > 0 OR in_window(nodes.start_ts, window_start, window_end)
),
chosen AS (
    SELECT trace_id, engine, pcore_idx
    FROM union_ns('work', ['trace_id', 'engine', 'pcore_idx'])
    WHERE coalesce(engine = _engine_name($engine), engine <> 'Sync') AND coalesce(pcore_idx = $pcore_idx, true)
    QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY union_ns DESC, engine, pcore_idx) = 1
),
gaps AS (
    SELECT *, max(end_ts) OVER (
        PARTITION BY trace_id, window_start ORDER BY start_ts, node ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS gap_start
    FROM work SEMI JOIN chosen USING (trace_id, engine, pcore_idx)
    QUALIFY start_ts > gap_start
),
lead_ins AS (
    SELECT trace_id, min(start_ts) AS compute_ts FROM nodes
    WHERE NOT _is_setup(opcode) AND opcode <> 'ACT_TABLE_LOAD' AND NOT contains(opcode, 'DMA') GROUP BY trace_id
)
SELECT
    Trace.name AS trace, engine, gaps.pcore_idx, gap_start AS start_ts, gaps.start_ts AS end_ts,
    gaps.start_ts - gap_start AS gap_ns, coalesce(gap_start < compute_ts, true) AS is_lead_in,
    gaps.opcode AS next_opcode, gaps.source_line, gaps.semaphore,
    CASE gaps.cause
        WHEN 'semaphore' THEN if(blocker.tensor IS NOT NULL OR contains(blocker.opcode, 'DMA'), 'DMA', blocker.unit)
        WHEN 'code' THEN 'code'
    END AS waited_for,
    if(gaps.cause = 'semaphore', blocker.tensor, NULL) AS tensor, gaps.slack_ns, gaps.execution_index AS execution
FROM gaps
LEFT JOIN CausalNode AS blocker ON blocker.trace_id = gaps.trace_id AND blocker.node = gaps.blocker_node
LEFT JOIN lead_ins ON lead_ins.trace_id = gaps.trace_id
JOIN Trace ON Trace.trace_id = gaps.trace_id
QUALIFY row_number() OVER (PARTITION BY gaps.trace_id ORDER BY gap_ns DESC, gap_start) <= $top
ORDER BY trace, gap_ns DESC, gap_start
