-- A lane is one logical core of a process, or a device trace. Those of a framework are in `_workers`.
CREATE OR REPLACE MACRO _lane(trace_id, instance_id, process_id, nc_idx) AS
    hash(trace_id, instance_id, process_id, nc_idx);

-- The framework traces that are linked to each process of a system trace.
CREATE OR REPLACE MACRO _linked_frameworks() AS TABLE
    SELECT DISTINCT trace_id, instance_id, process_id, framework_trace_id
    FROM Execution WHERE framework_trace_id IS NOT NULL;

-- Executions, each with its `ordinal` among those of its model on its core. The warm-up is the
-- first `warm_up` of them; if that is NULL, those before the first that is within 20% of the median.
CREATE OR REPLACE MACRO _model_runs(warm_up) AS TABLE
    WITH _numbered AS (
        SELECT
            *, coalesce(parse_filename(model_name), model_id) AS model,
            hash(trace_id, instance_id, process_id, nc_idx, model_id) AS loaded,
            row_number() OVER (PARTITION BY loaded ORDER BY start_ts, id) AS ordinal,
            median(duration_ns) OVER (PARTITION BY loaded) AS usual_ns
        FROM Execution WHERE end_ts >= start_ts
    )
    SELECT *, ordinal <= coalesce(
        warm_up, min(ordinal) FILTER (duration_ns <= 1.2 * usual_ns) OVER (PARTITION BY loaded) - 1, 0
    ) AS is_warm_up
    FROM _numbered;

-- What ran on each lane in the window, with the gap before it, which begins at `idle_ts`. The
-- runtime's executions stand for those of a linked framework trace. A gap is `queued` if what ends
-- it was submitted before it began, and `loading` if a model is loaded in it and then first runs.
-- Every lane lasts as long as the run: that of `_workers`, or from a process's first execution to its
-- last. A gap at either end `is_edge`, and the last has no id. A core is `unused` there, as others run.
-- Only the times are used: a report works out once only the macros that take a window's arguments.
CREATE OR REPLACE MACRO _lane_runs(from_ts, to_ts, execution, kernel_only := false, region_name := NULL) AS TABLE
    WITH _loads AS (
        SELECT trace_id, instance_id, process_id, start_ts AS load_ts, end_ts AS loaded_ts
        FROM SystemProfileEvents WHERE name = 'nrt_load'
    ),
    _ran AS MATERIALIZED (
        SELECT
            r.trace_id, r.instance_id, r.process_id, nc_idx, id, model, start_ts, end_ts, submit_ts,
            _lane(r.trace_id, r.instance_id, r.process_id, nc_idx) AS lane, true AS is_core,
            if(ordinal = 1, loaded_ts, NULL) AS loaded_ts,
            min(start_ts) OVER _process AS run_start, max(end_ts) OVER _process AS run_end
        FROM _model_runs(0) AS r ASOF LEFT JOIN _loads AS l
            ON hash(r.trace_id, r.instance_id, r.process_id) = hash(l.trace_id, l.instance_id, l.process_id)
            AND start_ts >= load_ts
        WINDOW _process AS (PARTITION BY r.trace_id, r.instance_id, r.process_id)
        UNION ALL BY NAME
        SELECT trace_id, lane, worker, id, start_ts, end_ts, submit_ts, run_start, run_end
        FROM _device_work(NULL, NULL, NULL) SEMI JOIN (FROM Trace WHERE kind = 'framework') USING (trace_id)
        WHERE NOT is_bystander AND trace_id NOT IN (SELECT framework_trace_id FROM _linked_frameworks())
    ),
    _ordered AS (
        SELECT
            *, coalesce(max(end_ts) OVER _earlier, run_start) AS reach_ts, arg_max(model, end_ts) OVER _earlier AS previous,
            is_end IS NOT NULL OR max(end_ts) OVER _earlier IS NULL AS is_edge
        FROM (
            FROM _ran UNION ALL BY NAME
            SELECT DISTINCT
                trace_id, instance_id, process_id, nc_idx, lane, worker, is_core, run_end AS start_ts, run_end AS end_ts,
                true AS is_end
            FROM _ran
        )
        WINDOW _earlier AS (
            PARTITION BY lane ORDER BY start_ts, is_end NULLS FIRST, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    )
    SELECT
        trace_id, instance_id, process_id, nc_idx, worker, lane, id, previous, model, is_edge,
        is_end IS NULL AND in_window(start_ts, from_ts, to_ts) AS is_counted,
        greatest(least(reach_ts, start_ts), from_ts) AS idle_ts,
        clip_ns(least(reach_ts, start_ts), start_ts, from_ts, to_ts) AS gap_ns,
        clip_ns(greatest(reach_ts, start_ts), end_ts, from_ts, to_ts) AS busy_ns,
        CASE
            WHEN loaded_ts > reach_ts THEN 'loading' WHEN is_core AND is_edge THEN 'unused'
            WHEN submit_ts < reach_ts THEN 'queued'
        END AS gap_kind
    FROM _ordered
    WHERE is_counted OR gap_ns > 0 OR busy_ns > 0;

-- A lane's busy share, from its rows of `_lane_runs`. It is NULL for a lone execution that is all of
-- its window, or nearly.
CREATE OR REPLACE MACRO _busy_share(busy, gap, is_counted, is_edge) AS
    if(
        count(*) FILTER (is_counted OR busy > 0) > 1 OR bool_or(gap > 0 AND NOT is_edge) OR sum(gap) > sum(busy) / 10,
        _ratio(sum(busy), sum(gap + busy)), NULL
    );

-- What a span says that its process is doing.
CREATE OR REPLACE MACRO _cause(span_name, span_source, span_class) AS
    CASE
        WHEN span_class = 'collective'
            OR regexp_matches(span_name, '^(cc_running|cc_exec_barrier|enc_barrier|nrt_barrier)') THEN 'collectives'
        WHEN span_class IS NOT NULL OR span_name = 'nc_exec_running' THEN 'device work'
        WHEN _is_data_loading(span_name) THEN 'data loading'
        WHEN starts_with(span_name, 'nrt_load') THEN 'model loading'
        WHEN regexp_matches(span_name, '^(dmem_buf_|nrt_tensor_(read|write))') THEN 'copies'
        WHEN span_name IN ('nrt_model_switch', 'nc_model_switch') THEN 'model switches'
        WHEN span_name IN ('kbl_exec_wait', 'tensor_block_while_exec', 'nrt_async_sema_wait')
            OR regexp_matches(span_name, '^(cuda|hip)\w*Synchronize$') THEN 'turnaround'
        WHEN span_source = 'framework' THEN 'framework code'
        ELSE 'runtime calls'
    END;

-- The spans that bear on each of some lanes, on its clock: those of its core, of the threads that
-- submit to it, and of its process's framework. A step's own span says nothing of what fills it.
-- The work of a process's other devices has the cause `other devices`.
CREATE OR REPLACE MACRO _lane_spans(stretches) AS TABLE
    WITH _lanes AS (SELECT DISTINCT lane, trace_id, instance_id, process_id, nc_idx FROM query_table(stretches)),
    _known AS MATERIALIZED (FROM _workers(NULL, NULL, NULL)),
    _recorded AS NOT MATERIALIZED (
        SELECT
            *, hash(trace_id, instance_id, process_id, nc_idx, thread_id, trace_event_source, side, process) AS origin,
            _cause(name, trace_event_source, work_class) AS cause
        FROM (FROM _framework_spans() WHERE side IS NOT NULL
            UNION ALL BY NAME FROM SystemProfileEvents WHERE trace_event_source <> 'framework')
        WHERE end_ts > start_ts AND step IS NULL AND NOT starts_with(name, 'ProfilerStep#')
    ),
    _origins AS (
        SELECT DISTINCT origin, trace_id, instance_id, process_id, nc_idx, thread_id, trace_event_source, side, process
        FROM _recorded SEMI JOIN (
            SELECT trace_id FROM _lanes UNION SELECT framework_trace_id FROM _linked_frameworks()
        ) USING (trace_id)
    ),
    _submitters AS (
        SELECT _lane(r.trace_id, r.instance_id, r.process_id, r.nc_idx) AS lane, list(DISTINCT thread_id) AS threads
        FROM Execution AS r JOIN SystemProfileEvents AS e ON e.trace_id = r.trace_id AND e.id = submit_id
        GROUP BY ALL
    ),
    _bearing AS (
        SELECT lane, origin, 0 AS shift, true AS has_device, o.side = 'device' AND process <> w.device AS is_other
        FROM _known AS w SEMI JOIN _lanes USING (lane) JOIN _origins AS o USING (trace_id)
        LEFT JOIN (SELECT trace_id, 'device' AS side, device AS process, host AS driver FROM _known) USING (trace_id, side, process)
        WHERE w.host IN ('', coalesce(driver, process))
        UNION ALL
        SELECT lane, origin, 0, true, false
        FROM _lanes AS l ANTI JOIN _known USING (lane) JOIN _origins AS o USING (trace_id)
        LEFT JOIN _submitters USING (lane)
        WHERE hash(l.instance_id, l.process_id) = hash(o.instance_id, o.process_id) AND (
            coalesce(l.nc_idx = o.nc_idx, true) OR trace_event_source = 'framework'
            OR trace_event_source = 'neuron_rt' AND list_contains(threads, thread_id)
        )
        UNION ALL
        SELECT lane, origin, coalesce(f.epoch_offset_ns - s.epoch_offset_ns, 0), false, false
        FROM _lanes AS l
        JOIN _linked_frameworks() AS k
            ON hash(l.trace_id, l.instance_id, l.process_id) = hash(k.trace_id, k.instance_id, k.process_id)
        JOIN _origins AS o ON o.trace_id = framework_trace_id
        JOIN Trace AS s ON s.trace_id = l.trace_id JOIN Trace AS f ON f.trace_id = framework_trace_id
    )
    SELECT lane, if(is_other, 'other devices', cause) AS cause, name, start_ts + shift AS start_ts, end_ts + shift AS end_ts
    FROM _recorded JOIN _bearing USING (origin)
    WHERE has_device OR side = 'host';

-- What filled some stretches of time, which do not overlap within a lane: lane, the stretch's `tag`,
-- cause, span and ns. The bounds of all spans cut the stretches into numbered pieces, so a span
-- covers a range of numbers and no join compares times. A piece goes to the most telling cause, and
-- then to the span that began last, which is the innermost.
CREATE OR REPLACE MACRO _filled_by(stretches) AS TABLE
    WITH _near AS MATERIALIZED (FROM _lane_spans(stretches)),
    _points AS (
        SELECT lane, ts, sum(change) AS change, max(tag) FILTER (change = 1) AS tag
        FROM (
            SELECT lane, unnest([start_ts, end_ts]) AS ts, unnest([1, -1]) AS change, tag
            FROM query_table(stretches) WHERE end_ts > start_ts
            UNION ALL
            SELECT lane, unnest([start_ts, end_ts]), 0, NULL FROM _near
        )
        GROUP BY ALL
    ),
    _cut AS (
        SELECT
            lane, ts, lead(ts) OVER _in_time - ts AS ns, sum(change) OVER _in_time > 0 AS is_inside,
            last_value(tag IGNORE NULLS) OVER _in_time AS tag
        FROM _points WINDOW _in_time AS (PARTITION BY lane ORDER BY ts ROWS UNBOUNDED PRECEDING)
    ),
    _pieces AS MATERIALIZED (
        SELECT *, count(*) FILTER (is_inside) OVER (
            PARTITION BY lane ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS piece
        FROM _cut
    ),
    _claims AS (
        SELECT
            s.lane, unnest(range(a.piece, b.piece)) AS piece,
            {
                'weight': coalesce(list_position(
                    ['other devices', 'collectives', 'model switches', 'copies', 'model loading', 'data loading', 'device work'],
                    cause
                ), 0),
                'began': start_ts, 'early': -end_ts, 'cause': cause, 'span': name
            } AS claim
        FROM _near AS s
        JOIN _pieces AS a ON a.lane = s.lane AND a.ts = start_ts
        JOIN _pieces AS b ON b.lane = s.lane AND b.ts = end_ts
        WHERE b.piece > a.piece
    )
    SELECT lane, tag, coalesce(claim.cause, 'untraced code') AS cause, claim.span AS span, sum(ns)::BIGINT AS ns
    FROM _pieces LEFT JOIN (SELECT lane, piece, max(claim) AS claim FROM _claims GROUP BY ALL) USING (lane, piece)
    WHERE is_inside
    GROUP BY ALL;

-- Whether time that a cause keeps the device idle is the host's doing.
CREATE OR REPLACE MACRO _is_host_delay(cause) AS
    cause NOT IN ('turnaround', 'collectives', 'start-up', 'device work', 'other devices');

-- A number of bytes for a place's name, which templates do not scale.
CREATE OR REPLACE MACRO _size_text(amount) AS
    replace(format_bytes(amount::BIGINT), '.0 ', ' ');
