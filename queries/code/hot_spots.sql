-- Which lines or layers hold the busiest engine's time?
--
-- As in `source_lines`, an instruction gets the part of its span that no earlier one covers, and the
-- physical cores are added up. If the engine is active for 10 ms or more, the shares are estimated from
-- about 100,000 evenly spaced instants, which needs no sort of the whole trace.
--
-- @keywords hotspot, hottest, optimise first, where to focus
-- @window
-- @param top BIGINT = 10: [count] How many rows to show for each trace.
-- @column trace: The trace's name.
-- @column engine: The compute engine that was active longest.
-- @column source_line: `file:line`; NULL without one.
-- @column layer: For instructions without a line, their layer, with `*` for indices.
-- @column opcode: The operation that took most of that time.
-- @column share: [fraction] Its share of the engine's time.
-- @column is_estimate: Whether that comes from a sample of instants.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model compiled with
--     XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and keep its NEFF.
WITH chosen AS (
    SELECT
        trace_id, trace, busiest_engine AS engine, window_start, window_end,
        if(busiest_engine_ns < 10_000_000, 1, busiest_engine_ns // 100_000 | 1) AS step_ns
    FROM _activity($window) JOIN _windows($window) USING (trace_id)
),
-- The instants are the multiples of the step. Only the instructions that hold one are sorted.
sampled AS NOT MATERIALIZED (
    SELECT
        trace_id, _instance_key(hash(trace_id, pcore_idx, window_start), engine_instance_idx) AS lane, place, opcode, step_ns,
        start_ts, end_ts, window_start,
        (least(end_ts, window_end) - 1) // step_ns AS last_instant
    FROM _placed_instructions() JOIN chosen USING (trace_id, engine)
    WHERE clip_ns(start_ts, end_ts, window_start, window_end) > 0
        AND last_instant * step_ns >= greatest(start_ts, window_start)
),
held AS (
    SELECT
        place, opcode,
        sum(greatest(last_instant + 1 - (greatest(own_ts, window_start) + step_ns - 1) // step_ns, 0)) AS instants
    FROM _with_own_start('sampled')
    GROUP BY ALL
),
by_opcode AS (
    SELECT
        trace_id, source_line, if(source_line IS NULL, _without_indices(layer), NULL) AS layer, opcode,
        sum(instants) AS instants
    FROM held JOIN _place_work($window) USING (place)
    WHERE instants > 0
    GROUP BY ALL
),
spots AS (
    SELECT
        trace_id, source_line, layer, first(opcode ORDER BY instants DESC, opcode) AS opcode,
        sum(instants) / sum(sum(instants)) OVER (PARTITION BY trace_id) AS share
    FROM by_opcode GROUP BY trace_id, source_line, layer
)
SELECT trace, engine, source_line, layer, opcode, share, step_ns > 1 AS is_estimate
FROM spots JOIN (SELECT DISTINCT trace_id, trace, engine, step_ns FROM chosen) USING (trace_id)
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY share DESC, source_line, layer) <= $top
ORDER BY trace, share DESC, source_line, layer
