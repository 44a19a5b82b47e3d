-- Which HLO operations take the time?
--
-- Times are unions, and operations run side by side, so they do not add up. An operation that starts a DMA
-- has only the time of starting it. A whole NKI kernel is one `custom-call`: see `source_lines` for its parts.
--
-- The last row of a trace, without an operation, is what has none, such as the runtime's set-up.
--
-- @keywords XLA, HLO op, graph op, compiler op, fusion, custom call
-- @window
-- @param top BIGINT = 50: [count] How many operations to show for each trace.
-- @column trace: The trace's name.
-- @column hlo_op: The operation's name, such as `dot.3`.
-- @column layer: Its place in the model; NULL if it has several.
-- @column time_ns: [ns] When any of its instructions ran, on any engine or core. Waits are left out.
-- @column share: [fraction] That, of the executions' time in the window.
-- @column instructions: [count] Instructions that started in the window, without waits.
-- @column flops: [FLOPs] The raw FLOPs done in the window, with transposes.
-- @column hbm_bytes: [bytes] What its transfers read from and wrote to HBM in the window.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model compiled with
--     XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and keep its NEFF.
WITH members AS (
    SELECT *, _hlo_op(hlo_name) AS label, hash(trace_id, label) AS node, node AS leaf
    FROM _place_work($window)
),
homes AS (
    SELECT name AS trace, label, if(min(layer) = max(layer), min(layer), NULL) AS layer
    FROM members JOIN Trace USING (trace_id) WHERE label IS NOT NULL GROUP BY name, label
)
SELECT trace, label AS hlo_op, layer, time_ns, share, instructions, flops, hbm_bytes
FROM _node_totals('members', $window) LEFT JOIN homes USING (trace, label)
QUALIFY label IS NULL OR row_number() OVER (PARTITION BY trace ORDER BY label IS NULL, time_ns DESC, label) <= $top
ORDER BY trace, label IS NULL, time_ns DESC, label
