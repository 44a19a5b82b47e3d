-- A sum that is NULL if any of its terms is, since it would be too small.
CREATE OR REPLACE MACRO _complete_sum(amount) AS
    if(count(amount) = count(*), sum(amount), NULL)::BIGINT;

-- An instruction's `file:line`: that of the NKI code, else the compiler's.
CREATE OR REPLACE MACRO _source_line(nki_location, compiler_location) AS
    coalesce(nullif(nki_location, ''), nullif(compiler_location, ''));

-- A layer or an HLO operation, or NULL where the compiler did not know it.
CREATE OR REPLACE MACRO _known_name(given) AS
    if(given IN ('', 'Unknown'), NULL, given);

-- A layer's path with `*` for each index, as in `blocks[17]`, `blocks.17.mlp` or `blocks/17/mlp`. The
-- number that ends `dot.3` names an operation, and stays. The second pass is for `.1.2.`, where
-- two indices share a dot.
CREATE OR REPLACE MACRO _without_indices(layer_path) AS
    layer_path
        .regexp_replace('\[\d+\]', '[*]', 'g')
        .regexp_replace('([./])\d+([./])', '\1*\2', 'g')
        .regexp_replace('([./])\d+([./])', '\1*\2', 'g');

-- The instructions that are not waits, each with `place`: one number for its engine and for where
-- it came from, which is far cheaper to sort than the names.
CREATE OR REPLACE MACRO _placed_instructions() AS TABLE
    SELECT
        *,
        hash(trace_id, engine, nki_source_location, bir_debug_info_source_location, layer, hlo_name) AS place
    FROM Instruction
    WHERE NOT is_wait(opcode);

-- For each place, the work that started in the window. It needs no sort.
CREATE OR REPLACE MACRO _place_work(from_ts, to_ts, execution) AS TABLE
    WITH _grouped AS (
        SELECT
            trace_id, place, engine, nki_source_location, bir_debug_info_source_location, layer, hlo_name,
            in_window(start_ts, window_start, window_end) AS counted,
            opcode = 'MATMUL' AS is_matmul,
            coalesce(tensor_instruction_type = 'TRANSPOSE', flops_transpose > 0) AS is_transpose,
            undecoded,
            count(*) AS instructions, count(raw_flops) AS with_flops, sum(raw_flops) AS flops,
            sum(hbm_read_bytes) AS read_bytes, sum(hbm_write_bytes) AS write_bytes
        FROM _placed_instructions() JOIN _windows(from_ts, to_ts, execution) USING (trace_id)
        GROUP BY ALL
    ),
    -- Exports leave out an amount that is 0, so it is unknown only if the trace never has it.
    _recorded AS (
        SELECT
            trace_id, count(is_transpose) > 0 AS has_types,
            count(coalesce(read_bytes, write_bytes)) > 0 AS has_bytes
        FROM _grouped GROUP BY trace_id
    ),
    _amounts AS (
        SELECT
            *,
            CASE
                WHEN NOT counted THEN 0
                WHEN contains(undecoded, 'flops') OR is_matmul AND with_flops < instructions THEN NULL
                ELSE coalesce(flops, 0)
            END AS known_flops,
            CASE WHEN is_transpose THEN known_flops WHEN has_types OR known_flops = 0 THEN 0 END AS transposed,
            CASE
                WHEN NOT has_bytes OR counted AND contains(undecoded, 'hbm') THEN NULL
                ELSE (coalesce(read_bytes, 0) + coalesce(write_bytes, 0)) * counted::INTEGER
            END AS known_bytes
        FROM _grouped JOIN _recorded USING (trace_id)
    )
    SELECT
        trace_id, place, engine,
        _source_line(nki_source_location, bir_debug_info_source_location) AS source_line,
        _known_name(layer) AS layer, _known_name(hlo_name) AS hlo_name,
        _total(instructions, counted) AS instructions,
        _total(instructions, counted AND is_transpose IS TRUE AND known_flops IS DISTINCT FROM 0) AS transposes,
        _complete_sum(known_flops) AS flops,
        _complete_sum(transposed) AS transpose_flops,
        _complete_sum(known_bytes) AS hbm_bytes
    FROM _amounts
    GROUP BY ALL;

-- For each place in the window, its work and its engine time. On each engine of each core, an
-- instruction gets the part of its span that no earlier one covers, so the times add up to the
-- engines' active times. `trace_ns` is their sum over the trace.
CREATE OR REPLACE MACRO _places(from_ts, to_ts, execution) AS TABLE
    WITH _place_windows AS (FROM _windows(from_ts, to_ts, execution)),
    _lanes AS NOT MATERIALIZED (
        SELECT trace_id, hash(trace_id, engine, pcore_idx) AS lane, place, start_ts, end_ts
        FROM _placed_instructions() WHERE engine IS NOT NULL
    ),
    -- The order is that of the true starts, not the clipped ones, so that adjacent windows add up.
    _reached AS (
        SELECT
            trace_id, place, end_ts,
            greatest(start_ts, max(end_ts) OVER (
                PARTITION BY lane ORDER BY start_ts, end_ts, place
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            )) AS own_ts
        FROM _lanes JOIN _place_windows USING (trace_id)
        WHERE clip_ns(start_ts, end_ts, window_start, window_end) > 0
    ),
    _times AS (
        SELECT place, sum(clip_ns(own_ts, end_ts, window_start, window_end))::BIGINT AS own_ns
        FROM _reached JOIN _place_windows USING (trace_id)
        GROUP BY place
    )
    SELECT
        * EXCLUDE (place, own_ns),
        coalesce(own_ns, 0) AS time_ns,
        (sum(coalesce(own_ns, 0)) OVER (PARTITION BY trace_id))::BIGINT AS trace_ns
    FROM _place_work(from_ts, to_ts, execution) LEFT JOIN _times USING (place)
    WHERE instructions > 0 OR own_ns > 0;
