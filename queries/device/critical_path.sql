-- What is on the critical path?
--
-- The path is that of the last execution in the window. It starts at the work that ends last, and steps
-- back each time to the predecessor that finished last: what raised a semaphore that the step waited for, what it
-- depends on by Flow, or what came before it on its engine or DMA queue. The steps' times and waits add
-- up to the path's length.
--
-- A wait is latency, or a cause that the trace does not link: the host, the other core, a collective, or a
-- transfer that an export has no row for. An EVENT_SEMAPHORE counts with the instruction after it, unless it
-- also signals, as in a barrier. Then it is a step of no length, at its end.
--
-- @keywords longest chain, dependency chain, dependencies, serial, end-to-end latency
-- @window
-- @param each_step BOOLEAN = false: List the steps in order of time, and do not add like ones up.
-- @param events BIGINT = 300000: [count] Follow the path through at most this many instructions and transfers, the latest.
-- @param top BIGINT = 50: [count] How many rows to show for each trace.
-- @column trace: The trace's name.
-- @column unit: An engine, or DMA.
-- @column opcode: The instructions' operation.
-- @column tensor: The transfers' tensor.
-- @column source_line: The line of the instructions, or of those that started the transfers.
-- @column steps: [count] How many such steps the path has.
-- @column time_ns: [ns] Their time, each up to the start of the next step.
-- @column wait_ns: [ns] The gaps before them.
-- @column share: [fraction] Both, of the path's length.
-- @column first_ts: [ns] When the first of them began.
-- @column path_ns: [ns] The path's length.
-- @column is_cut: Whether `events` left out earlier work. Set `end_ts` to the least `first_ts` to go on from there.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1), and export it without
--     --ignore-instruction-trace.
WITH RECURSIVE frame AS (
    SELECT trace_id, max(start_ts) AS frame_start, max(end_ts) AS frame_end
    FROM _frames($window)
    SEMI JOIN (SELECT DISTINCT trace_id FROM Instruction) USING (trace_id)
    GROUP BY trace_id
),
work AS NOT MATERIALIZED (
    SELECT * REPLACE (least(end_ts, frame_end) AS end_ts)
    FROM (
        SELECT
            trace_id, 'Instruction' AS kind, id, if(is_wait(opcode), end_ts, start_ts) AS start_ts, end_ts,
            coalesce(pcore_idx, 0) AS core, engine AS unit, concat(engine, nullif(engine_instance_idx, 0)) AS lane, opcode, operands,
            _source_line(nki_source_location, bir_debug_info_source_location) AS source_line
        FROM _real_instructions()
        UNION ALL BY NAME
        SELECT
            trace_id, 'DmaPacketAggregated' AS kind, id, start_ts, end_ts, coalesce(pcore_idx, 0) AS core,
            'DMA' AS unit, coalesce(queue_name, id::VARCHAR) AS lane, variable, semaphore_id
        FROM _kernel_transfers() WHERE queue_type IS DISTINCT FROM 'instruction'
    ) JOIN frame USING (trace_id)
    WHERE start_ts >= frame_start AND start_ts < frame_end AND end_ts >= start_ts
),
cuts AS (
    SELECT trace_id, min(start_ts) AS earliest_ts, list_min(max(start_ts, least(greatest($events, 1), 999_999))) AS cut_ts
    FROM work GROUP BY trace_id
),
-- Nodes are numbered in order of time, and every step leads to a lower number, so there are no cycles.
numbered AS MATERIALIZED (
    SELECT
        *, is_wait(opcode) AND contains(operands, '@') IS NOT TRUE AS only_waits,
        row_number() OVER (ORDER BY trace_id, start_ts, kind DESC, end_ts, core, lane, id) AS node
    FROM work JOIN cuts USING (trace_id) WHERE start_ts >= cut_ts
),
nodes AS NOT MATERIALIZED (FROM numbered WHERE NOT only_waits),
flows AS MATERIALIZED (
    SELECT
        earlier.node AS prior, later.node, earlier.source_line,
        earlier.unit <> 'DMA' AND later.unit = 'DMA' AS is_trigger
    FROM Flow
    JOIN nodes AS earlier ON earlier.trace_id = Flow.trace_id AND earlier.id = in_id AND earlier.kind = in_table
    JOIN nodes AS later ON later.trace_id = Flow.trace_id AND later.id = out_id AND later.kind = out_table
),
signals AS (
    SELECT
        trace_id, core, node, end_ts,
        coalesce(
            regexp_extract(semaphore_id, '\d+'),
            nullif(regexp_extract(operands, 'S\[(\d+)\](?: \(\w+\))?(?:\+\+|\+?=\d+)@', 1), '')
        ) AS raised,
        coalesce(raised, nullif(regexp_extract(operands, '\bsemaphore=(\d+)', 1), '')) AS number
    FROM nodes WHERE number IS NOT NULL
    -- The instruction that starts a transfer stands for it where transfers have no rows.
    QUALIFY raised IS NOT NULL OR count(raised) OVER (PARTITION BY trace_id, core, number) = 0
),
conditions AS (
    SELECT
        trace_id, core, held AS node, start_ts,
        unnest(regexp_extract_all(operands, 'S\[(\d+)\](?: \(\w+\))?[>=]=\d+', 1)) AS number,
        try_cast(unnest(regexp_extract_all(operands, 'S\[\d+\](?: \(\w+\))?[>=]=(\d+)', 1)) AS INTEGER) AS value
    FROM (
        SELECT *, min(if(only_waits, NULL, node)) OVER (
            PARTITION BY trace_id, core, lane ORDER BY node DESC ROWS UNBOUNDED PRECEDING
        ) AS held
        FROM numbered
    )
),
updates AS (
    SELECT trace_id, coalesce(pcore_idx, 0) AS core, regexp_extract(id, '\d+') AS number, value, "timestamp" AS start_ts
    FROM SemaphoreUpdate JOIN cuts USING (trace_id) JOIN frame USING (trace_id)
    WHERE "timestamp" BETWEEN cut_ts AND frame_end
),
-- An update can be stamped up to 50 ns before its instruction's end. If it was not recorded, the last
-- signal before the step is taken.
releases AS (
    SELECT
        trace_id, core, node, number, updates.start_ts AS released_ts,
        least(released_ts + 50, conditions.start_ts) AS end_ts
    FROM conditions ASOF LEFT JOIN updates USING (trace_id, core, number, value, start_ts)
),
edges AS (
    SELECT signals.node AS prior, releases.node, false AS may_overlap, released_ts
    FROM releases ASOF JOIN signals USING (trace_id, core, number, end_ts)
    UNION ALL
    SELECT prior, node, is_trigger, NULL FROM flows
    UNION ALL
    SELECT started.node, flows.node, false, NULL
    FROM flows JOIN flows AS started USING (prior) WHERE started.is_trigger AND NOT flows.is_trigger
    UNION ALL
    SELECT (max((end_ts, node)) OVER earlier)[2], node, true, NULL FROM nodes
    WINDOW earlier AS (PARTITION BY trace_id, kind, core, lane ORDER BY node ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
blockers AS (
    SELECT edges.node, max_by(prior, (greatest(earlier.end_ts, released_ts), prior)) AS prior
    FROM edges JOIN nodes AS earlier ON earlier.node = prior JOIN nodes AS later ON later.node = edges.node
    WHERE prior < edges.node AND (may_overlap OR earlier.end_ts <= later.start_ts)
    GROUP BY edges.node
),
lasts AS (SELECT max_by(node, (end_ts, node)) AS node FROM nodes WHERE NOT _is_setup(opcode) GROUP BY trace_id),
-- Each round doubles both the part of the path that is marked and the length of every jump, so a
-- path of a million steps takes twenty. Only the nodes at which some jump lands can still be marked.
rounds(node, jump, is_marked) AS (
    SELECT node, prior, node IN (FROM lasts) FROM nodes LEFT JOIN blockers USING (node)
    UNION ALL
    SELECT here.node, there.jump, here.is_marked OR landing.reached IS TRUE
    FROM rounds AS here
    LEFT JOIN rounds AS there ON there.node = here.jump
    LEFT JOIN (SELECT jump, bool_or(is_marked) AS reached FROM rounds GROUP BY jump) AS landing ON landing.jump = here.node
    WHERE (here.is_marked OR landing.jump IS NOT NULL) AND (SELECT bool_or(is_marked AND jump IS NOT NULL) FROM rounds)
),
path AS (
    SELECT
        trace_id, node, unit, opcode, _tensor_name(variable) AS tensor, start_ts, earliest_ts < cut_ts AS is_cut,
        coalesce(source_line, trigger_line) AS source_line,
        least(end_ts, lead(start_ts) OVER in_order) - start_ts AS own_ns,
        greatest(start_ts - lag(end_ts) OVER in_order, 0) AS gap_ns
    FROM nodes SEMI JOIN (SELECT node FROM rounds WHERE is_marked) USING (node)
    LEFT JOIN (SELECT node, min(source_line) AS trigger_line FROM flows WHERE is_trigger GROUP BY node) USING (node)
    WINDOW in_order AS (PARTITION BY trace_id ORDER BY node)
),
totals AS (
    SELECT
        trace_id, if($each_step, node, NULL) AS step, unit, opcode, tensor, source_line, is_cut, count(*) AS steps,
        sum(own_ns)::BIGINT AS time_ns, sum(gap_ns)::BIGINT AS wait_ns, min(start_ts) AS first_ts, min(node) AS first_node
    FROM path GROUP BY ALL
)
SELECT
    name AS trace, unit, opcode, tensor, source_line, steps, time_ns, wait_ns,
    _ratio(time_ns + wait_ns, path_ns) AS share, first_ts, path_ns, is_cut
FROM (SELECT *, (sum(time_ns + wait_ns) OVER (PARTITION BY trace_id))::BIGINT AS path_ns FROM totals) JOIN Trace USING (trace_id)
QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY step, time_ns + wait_ns DESC, first_node) <= $top
ORDER BY trace, step, time_ns + wait_ns DESC, first_node
