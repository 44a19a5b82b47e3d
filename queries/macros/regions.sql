-- The kernel's window in each execution where it is known.
CREATE OR REPLACE MACRO _kernel_spans() AS TABLE
    SELECT trace_id, execution_index, kernel_start_ts AS start_ts, kernel_end_ts AS end_ts
    FROM ExecutionInfo WHERE kernel_end_ts > kernel_start_ts;

-- How a call site is written: its kernel's name, `#` and its id.
CREATE OR REPLACE MACRO _call_site(kernel_label, site_id) AS
    coalesce(kernel_label, '') || '#' || site_id;

-- Each instruction that is in an NKI region or call site, by `trace_id` and `id`: its `regions`, outermost
-- first, its `kernel_name` and its `call_site`, with its times and work. Models can share a key of
-- KernelInstructions, and where their labels differ the regions are unknown.
CREATE OR REPLACE MACRO _instruction_regions() AS TABLE
    WITH _labels AS (
        SELECT trace_id, kernel_instruction_name, coalesce(pcore_idx, 0) AS core, min(annotation_labels) AS regions
        FROM KernelInstructions GROUP BY ALL
        HAVING len(regions) > 0 AND count(DISTINCT coalesce(annotation_labels, [])) = 1
    ),
    _marked AS (
        SELECT
            trace_id, id, execution_index, nki_call_site_id, regions, opcode, start_ts, end_ts, raw_flops,
            hbm_read_bytes, hbm_write_bytes, undecoded
        FROM (SELECT *, coalesce(pcore_idx, 0) AS core FROM _real_instructions())
        LEFT JOIN _labels USING (trace_id, kernel_instruction_name, core)
        WHERE regions IS NOT NULL OR nki_call_site_id IS NOT NULL
    ),
    _numbered AS (
        SELECT _marked.* REPLACE (coalesce(_marked.execution_index, run.execution_index, 0) AS execution_index)
        FROM _marked ASOF LEFT JOIN ExecutionInfo AS run ON _marked.trace_id = run.trace_id AND start_ts >= execution_start_ts
    )
    SELECT *, _call_site(kernel_name, nki_call_site_id) AS call_site
    FROM _numbered LEFT JOIN (
        SELECT trace_id, execution_index, nki_call_site_id, min(kernel_name) AS kernel_name
        FROM NkiKernelCallSites GROUP BY ALL
    ) USING (trace_id, execution_index, nki_call_site_id);

-- From the first start to the last end of each call site, and of each region within one, in each execution.
-- `names` are all that a user may call it. A kernel's module may be left out.
CREATE OR REPLACE MACRO _region_spans() AS TABLE
    WITH _sites AS (
        SELECT
            trace_id, execution_index, nki_call_site_id, kernel_name, regions, min(start_ts) AS start_ts, max(end_ts) AS end_ts
        FROM _instruction_regions() GROUP BY ALL
        UNION ALL BY NAME
        SELECT trace_id, execution_index, nki_call_site_id, kernel_name, start_ts, end_ts FROM NkiKernelCallSites
    ),
    _named AS (
        SELECT *, [label] AS names FROM _sites, unnest(regions) AS _labels(label)
        UNION ALL BY NAME
        SELECT
            *, split_part(kernel_name, '.', -1) AS label,
            [kernel_name, label, _call_site(kernel_name, nki_call_site_id), _call_site(label, nki_call_site_id)] AS names
        FROM _sites WHERE nki_call_site_id IS NOT NULL
    )
    SELECT trace_id, execution_index, names, min(start_ts) AS start_ts, max(end_ts) AS end_ts
    FROM _named GROUP BY trace_id, execution_index, nki_call_site_id, names
    HAVING max(end_ts) > min(start_ts);

-- The disjoint spans of a region, or without one of the kernel, in one execution or all.
CREATE OR REPLACE MACRO _part_spans(execution, region_name) AS TABLE
    WITH _of_kernel AS (FROM _kernel_spans()),
    _of_region AS (FROM _region_spans() WHERE list_contains(names, region_name)),
    _parts AS (
        SELECT trace_id, start_ts, end_ts FROM query_table(if(region_name IS NULL, '_of_kernel', '_of_region'))
        WHERE execution IS NULL OR execution_index = execution
    )
    FROM merge_intervals('_parts', ['trace_id']);

-- For each `label` of `members`, which are rows of _instruction_regions, its time in the window and the work
-- of the instructions that started there.
CREATE OR REPLACE MACRO _region_totals(members, from_ts, to_ts, execution, kernel_only, region_name) AS TABLE
    WITH _region_windows AS (FROM _windows(from_ts, to_ts, execution, kernel_only, region_name)),
    _members AS MATERIALIZED (
        SELECT
            trace_id, label, execution_index, nki_call_site_id, opcode, raw_flops, hbm_read_bytes, hbm_write_bytes, undecoded,
            in_window(start_ts, window_start, window_end) AS counted,
            greatest(member.start_ts, window_start) AS start_ts, least(member.end_ts, window_end) AS end_ts
        FROM query_table(members) AS member JOIN _region_windows USING (trace_id)
        WHERE counted OR clip_ns(member.start_ts, member.end_ts, window_start, window_end) > 0
    ),
    _working AS (FROM _members WHERE NOT is_wait(opcode)),
    _occurrences AS (
        SELECT trace_id, label, min(start_ts) AS start_ts, max(end_ts) AS end_ts
        FROM _members GROUP BY trace_id, label, execution_index, nki_call_site_id
    ),
    _amounts AS (
        SELECT
            trace_id, label, count(*) FILTER (counted) AS instructions,
            if(
                bool_or(counted AND (contains(undecoded, 'flops') OR opcode = 'MATMUL' AND raw_flops IS NULL)),
                NULL, coalesce(_total(raw_flops, counted), 0)
            ) AS flops,
            _decoded_total(coalesce(hbm_read_bytes, 0) + coalesce(hbm_write_bytes, 0), counted, undecoded, 'hbm') AS moved
        FROM _working GROUP BY ALL
    ),
    _lengths AS (
        SELECT trace_id, sum(end_ts - start_ts) AS whole_ns
        FROM _frames(from_ts, to_ts, execution, kernel_only, region_name) GROUP BY trace_id
    )
    SELECT
        name AS trace, label, calls, first_ts AS start_ts, last_ts AS end_ts, spans.union_ns AS span_ns,
        coalesce(active.union_ns, 0) AS time_ns, _ratio(time_ns, whole_ns) AS share,
        coalesce(instructions, 0) AS instructions, flops,
        -- Exports leave out an amount that is 0, so it is unknown only if the trace never has it.
        if(trace_id IN (
            SELECT trace_id FROM Instruction WHERE coalesce(hbm_read_bytes, hbm_write_bytes) IS NOT NULL GROUP BY ALL
        ), moved, NULL) AS hbm_bytes
    FROM (SELECT trace_id, label, count(*) AS calls, min(start_ts) AS first_ts, max(end_ts) AS last_ts FROM _occurrences GROUP BY ALL)
    LEFT JOIN union_ns('_occurrences', ['trace_id', 'label']) AS spans USING (trace_id, label)
    LEFT JOIN union_ns('_working', ['trace_id', 'label']) AS active USING (trace_id, label)
    LEFT JOIN _amounts USING (trace_id, label) LEFT JOIN _lengths USING (trace_id) JOIN Trace USING (trace_id);
