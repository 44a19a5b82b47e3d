-- Which layers of the model take the time, as a tree?
--
-- A layer's path is split at each `/`, and a row includes all that lies below it. It is followed by its
-- children, the longest first. Counts, FLOPs and bytes add up. Times are unions and do not, since layers run
-- side by side on different engines. A layer that starts a DMA has only the time of starting it.
--
-- The last row of a trace, without a layer, is what has none, such as the runtime's set-up.
--
-- @keywords module, submodule, hierarchy, block, attention, MLP, per layer, model breakdown, transformer
-- @window
-- @param collapse BOOLEAN = true: Write `*` for indices, so that the repeats of a block are one row.
-- @param depth BIGINT = NULL: [count] Only this many levels.
-- @param top BIGINT = 200: [count] How many layers to show for each trace. The longest are kept, with their parents.
-- @column trace: The trace's name.
-- @column layer: Its path.
-- @column parent: The path of the layer above; NULL at the top.
-- @column depth: [count] Its level, from 1 at the top.
-- @column time_ns: [ns] When any of its instructions ran, on any engine or core. Waits are left out.
-- @column share: [fraction] That, of the executions' time in the window.
-- @column instructions: [count] Instructions that started in the window, without waits.
-- @column flops: [FLOPs] The raw FLOPs done in the window, with transposes.
-- @column hbm_bytes: [bytes] What its transfers read from and wrote to HBM in the window.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model compiled with
--     XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and keep its NEFF.
WITH paths AS (
    SELECT
        *, list_filter(string_split(if($collapse, _without_indices(layer), layer), '/'), lambda part: part <> '') AS parts,
        parts[:if($depth IS NULL, len(parts), greatest($depth, 1))] AS path
    FROM _place_work($window)
),
levels AS (SELECT *, unnest(generate_series(1, greatest(len(path), 1))) AS level FROM paths),
members AS (
    SELECT
        *, nullif(array_to_string(path[:level], '/'), '') AS label, hash(trace_id, label) AS node,
        hash(trace_id, nullif(array_to_string(path, '/'), '')) AS leaf
    FROM levels
),
-- A parent lasts at least as long as its child, so it always ranks before it.
ranked AS (
    SELECT
        *, string_split(label, '/') AS path,
        row_number() OVER (PARTITION BY trace ORDER BY label IS NULL, time_ns DESC, label) AS rank
    FROM _node_totals('members', $window)
    QUALIFY label IS NULL OR rank <= $top
),
lineages AS (
    SELECT trace, below AS label, list(rank ORDER BY rank) AS ranks
    FROM (
        SELECT trace, label AS below, unnest([array_to_string(path[:level], '/') FOR level IN generate_series(1, len(path))]) AS above
        FROM ranked
    ) JOIN ranked USING (trace)
    WHERE above = label
    GROUP BY trace, below
)
SELECT
    trace, label AS layer, nullif(array_to_string(path[:-2], '/'), '') AS parent, len(path) AS depth,
    time_ns, share, instructions, flops, hbm_bytes
FROM ranked LEFT JOIN lineages USING (trace, label)
ORDER BY trace, ranks NULLS LAST
