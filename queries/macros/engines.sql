-- Each engine's instructions and active time in a window, under the names of EngineSummary.
CREATE OR REPLACE MACRO _engine_totals(windows) AS TABLE
    WITH _engine_rows AS NOT MATERIALIZED (FROM _engine_spans()),
    -- Sorting by one number is quicker than sorting by the names.
    _engine_keyed AS (SELECT hash(trace_id, engine) AS key, start_ts, end_ts FROM _within('_engine_rows', windows)),
    _engine_edges AS (FROM _edges('_engine_keyed')),
    _engine_unions AS (SELECT key, _enclosed_ns(ts, is_end) AS union_ns FROM _outer_edges('_engine_edges') GROUP BY key),
    -- The rows of one engine on one core are disjoint, so a sum is their union.
    _per_core AS (
        SELECT trace_id, engine, max(ns) FILTER (pcore_idx = 0) AS pcore0_ns, max(ns) FILTER (pcore_idx = 1) AS pcore1_ns
        FROM (
            SELECT trace_id, engine, pcore_idx, sum(clip_ns(start_ts, end_ts, window_start, window_end))::BIGINT AS ns
            FROM _engine_rows JOIN query_table(windows) USING (trace_id) GROUP BY ALL
        )
        GROUP BY ALL
    ),
    _engine_counts AS (
        SELECT
            trace_id, engine,
            _total(1, in_window(start_ts, window_start, window_end)) AS instruction_count,
            bool_or(pcore_idx = 0) AS has_pcore0,
            bool_or(pcore_idx = 1) AS has_pcore1,
            bool_or(end_ts IS NOT NULL) AS is_timed
        FROM _real_instructions() JOIN query_table(windows) USING (trace_id)
        WHERE engine IS NOT NULL
        GROUP BY ALL
    )
    SELECT
        trace_id, engine, instruction_count,
        coalesce(union_ns, if(is_timed IS NOT FALSE, 0, NULL)) AS active_time_ns,
        _ratio(active_time_ns, window_ns) AS active_time_percent,
        coalesce(pcore0_ns, if(bool_or(has_pcore0) OVER per_trace, active_time_ns * 0, NULL)) AS pcore0_active_time_ns,
        coalesce(pcore1_ns, if(bool_or(has_pcore1) OVER per_trace, active_time_ns * 0, NULL)) AS pcore1_active_time_ns
    FROM _per_core
    FULL JOIN _engine_counts USING (trace_id, engine)
    LEFT JOIN _engine_unions ON key = hash(trace_id, engine)
    LEFT JOIN _trace_window(windows) USING (trace_id)
    WINDOW per_trace AS (PARTITION BY trace_id);

-- Rows for EngineSummary.
CREATE OR REPLACE MACRO _engine_summary(trace_ids) AS TABLE
    WITH _traces AS (FROM _whole(trace_ids))
    FROM _engine_totals('_traces');
