-- Whether a time lies in the window [window_start, window_end). A NULL bound is open. An event
-- is counted in the window that holds its start, so windows add up.
CREATE OR REPLACE MACRO in_window(ts, window_start, window_end) AS
    coalesce(ts >= window_start, window_start IS NULL)
    AND coalesce(ts < window_end, window_end IS NULL);

-- The length of the part of one interval that lies in the window. A NULL bound is open. It is 0
-- for a reversed interval, and NULL for one that lacks a start or an end.
CREATE OR REPLACE MACRO clip_ns(span_start, span_end, window_start, window_end) AS
    CASE
        -- The commonest case is far quicker without `least` and `greatest`.
        WHEN window_start IS NULL AND window_end IS NULL AND span_end >= span_start THEN span_end - span_start
        WHEN span_start IS NOT NULL AND span_end IS NOT NULL THEN
            greatest(least(span_end, window_end) - greatest(span_start, window_start), 0)
    END;

-- The rows of `spans` that have some length in the window, with start_ts and end_ts cut to it.
-- Other columns, such as a duration, are left as they are.
CREATE OR REPLACE MACRO clip_intervals(spans, window_start, window_end) AS TABLE
    SELECT * REPLACE (
        greatest(start_ts, window_start) AS start_ts, least(end_ts, window_end) AS end_ts
    )
    FROM query_table(spans)
    WHERE clip_ns(start_ts, end_ts, window_start, window_end) > 0;

-- The keys and bounds of the intervals that have a length.
CREATE OR REPLACE MACRO _proper_intervals(spans, keys) AS TABLE
    SELECT * EXCLUDE (start_ts, end_ts), start_ts, end_ts
    FROM (SELECT COLUMNS(list_concat(keys, ['start_ts', 'end_ts'])) FROM query_table(spans))
    WHERE end_ts > start_ts;

-- Each interval with `_reach`, the latest end among those of its group that start before it, and
-- `_next_start`. Every column but the bounds is a key. The previous row's end would not do for
-- `_reach`: a long interval can enclose many short ones.
CREATE OR REPLACE MACRO _sweep(spans) AS TABLE
    SELECT
        * EXCLUDE (_group),
        max(end_ts) OVER (_by_start ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS _reach,
        lead(start_ts) OVER _by_start AS _next_start
    -- The constant is there because COLUMNS must match something, even without keys.
    FROM (SELECT *, true AS _group FROM query_table(spans))
    WINDOW _by_start AS (
        PARTITION BY row(*COLUMNS(* EXCLUDE (start_ts, end_ts))) ORDER BY start_ts
    );

-- The union of `spans` as disjoint intervals: the keys, start_ts and end_ts. Intervals that touch
-- become one.
CREATE OR REPLACE MACRO merge_intervals(spans, keys := []) AS TABLE
    WITH _merge_input AS (FROM _proper_intervals(spans, keys)),
    -- Only the first and last row of each run go on to the second sort.
    _merge_edges AS (
        SELECT
            * EXCLUDE (_reach, _next_start) REPLACE (greatest(end_ts, _reach) AS end_ts),
            coalesce(start_ts > _reach, true) AS _opens,
            coalesce(_next_start > greatest(end_ts, _reach), true) AS _closes,
            true AS _group
        FROM _sweep('_merge_input')
        WHERE _opens OR _closes
    )
    SELECT * EXCLUDE (_opens, _closes, _group, _later_end)
        REPLACE (if(_closes, end_ts, _later_end) AS end_ts)
    FROM (
        SELECT *, lead(end_ts) OVER (
            PARTITION BY row(*COLUMNS(* EXCLUDE (start_ts, end_ts, _opens, _closes)))
            ORDER BY start_ts, _closes
        ) AS _later_end
        FROM _merge_edges
    )
    WHERE _opens;

-- The time that at least one of `spans` covers: the keys and union_ns.
CREATE OR REPLACE MACRO union_ns(spans, keys := []) AS TABLE
    WITH _union_input AS (FROM _proper_intervals(spans, keys))
    SELECT
        * EXCLUDE (start_ts, end_ts, _reach, _next_start),
        coalesce(sum(greatest(end_ts - greatest(start_ts, _reach), 0)), 0)::BIGINT AS union_ns
    FROM _sweep('_union_input')
    GROUP BY ALL;

-- The intervals that both `spans` and `others` cover: the keys, start_ts and end_ts.
CREATE OR REPLACE MACRO intersect_intervals(spans, others, keys := []) AS TABLE
    -- Once each side is disjoint, whatever reaches past an interval's start is of the other side.
    WITH _both_sides AS (
        FROM merge_intervals(spans, keys) UNION ALL BY NAME FROM merge_intervals(others, keys)
    )
    SELECT * EXCLUDE (_reach, _next_start) REPLACE (least(end_ts, _reach) AS end_ts)
    FROM _sweep('_both_sides')
    WHERE _reach > start_ts;

-- The time that both `spans` and `others` cover: the keys and overlap_ns. A group without any
-- overlap has no row.
CREATE OR REPLACE MACRO overlap_ns(spans, others, keys := []) AS TABLE
    SELECT * EXCLUDE (start_ts, end_ts), coalesce(sum(end_ts - start_ts), 0)::BIGINT AS overlap_ns
    FROM intersect_intervals(spans, others, keys)
    GROUP BY ALL;

-- The intervals that none of `spans` covers: the keys, start_ts and end_ts. A bound of the window
-- adds the gap between it and the nearest interval; a NULL bound does not.
CREATE OR REPLACE MACRO interval_gaps(
    spans, keys := [], window_start := NULL, window_end := NULL
) AS TABLE
    WITH _gap_input AS NOT MATERIALIZED (FROM _proper_intervals(spans, keys)),
    _gap_groups AS (
        SELECT DISTINCT * REPLACE (NULL::BIGINT AS start_ts, NULL::BIGINT AS end_ts) FROM _gap_input
        UNION BY NAME
        SELECT NULL::BIGINT AS start_ts WHERE len(keys) = 0
    ),
    -- An empty interval at each bound turns the ends of the window into ordinary gaps.
    _gap_fenced AS (
        FROM _gap_input
        UNION ALL BY NAME
        SELECT _gap_groups.* REPLACE (_bound AS start_ts, _bound AS end_ts)
        FROM _gap_groups, unnest([window_start, window_end]::BIGINT[]) AS _bounds(_bound)
        WHERE _bound IS NOT NULL
    ),
    _gaps AS (
        SELECT * EXCLUDE (_reach, _next_start) REPLACE (_reach AS start_ts, start_ts AS end_ts)
        FROM _sweep('_gap_fenced')
    )
    FROM clip_intervals('_gaps', window_start, window_end);
