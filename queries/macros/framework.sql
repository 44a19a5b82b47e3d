-- A framework's spans, each with its side: `device`, `host`, or NULL for an annotation that repeats
-- a host span on the device's track. A gloo or xccl collective is a span of the host. `process` is the
-- process or device that it ran on, whether its pid is a number or text.
CREATE OR REPLACE MACRO _framework_spans() AS TABLE
    SELECT
        *,
        CASE
            WHEN work_class IS NOT NULL AND (name LIKE 'gloo:%' OR name LIKE 'xccl:%') IS NOT TRUE THEN 'device'
            WHEN category IN ('gpu_user_annotation', 'cuda_sync') THEN NULL
            WHEN starts_with(process_name, '/device:') THEN NULL
            ELSE 'host'
        END AS side,
        concat_ws(' ', instance_id, CASE
            WHEN starts_with(process_name, '/device:') THEN process_name[9:]
            WHEN process_id IS NULL THEN regexp_extract(framework_stream_id, '^(.*)/', 1)
            ELSE process_id::VARCHAR
        END) AS process
    FROM SystemProfileEvents
    WHERE trace_event_source = 'framework';

-- Whether a span's name says that it loads data, as PyTorch's `enumerate(DataLoader)` does.
CREATE OR REPLACE MACRO _is_data_loading(span_name) AS
    regexp_matches(span_name, '(?i)(^|[^a-z])(data[ _]?(load|pipe)|load[ _]?data)');

-- The lanes of a framework's spans: one for each device, and one for each process that has none.
--
-- `host` is the process that drives it, or '' unless the trace holds several, as a merged one does.
-- A device goes to the process whose name starts as its own, else to that which made its launches, else,
-- as each process counts its launches from 1, to that which has its place in order. `worker` is its label.
-- The run lasts from the first work of any device to the last. If that is under 90% of the steps, or
-- without steps of the operators, it covers those too. A runtime call that takes most of the operators' time
-- before any work is the runtime starting up, and is left out.
--
-- The arguments are unused, here and below: a report works out once only the macros that take these three.
CREATE OR REPLACE MACRO _workers(from_ts, to_ts, execution, kernel_only := false, region_name := NULL) AS TABLE
    WITH _parts AS MATERIALIZED (
        SELECT
            trace_id, side, process, min(process_id) AS pid, max(process_name) AS title,
            -- A loader's worker runs operators too, but is no rank beside a process that does more.
            if(
                count(step) + count(work_class) > 0, 2,
                (count(*) FILTER (category = 'cpu_op') > 0)::INTEGER + (count(nullif(correlation_id, 0)) > 0)::INTEGER
            ) AS activity,
            bool_and(work_class = 'memory') AS only_copies,
            min(start_ts) FILTER (work_class IS NOT NULL) AS work_start,
            max(end_ts) FILTER (work_class IS NOT NULL) AS work_end,
            min(start_ts) FILTER (step IS NOT NULL) AS steps_start,
            max(end_ts) FILTER (step IS NOT NULL) AS steps_end,
            min(start_ts) FILTER (category = 'cpu_op') AS ops_start,
            max(end_ts) FILTER (category = 'cpu_op') AS ops_end,
            max({'ns': end_ts - start_ts, 'began': start_ts}) FILTER (side = 'host' AND correlation_id <> 0) AS longest_call
        FROM _framework_spans() WHERE side IS NOT NULL GROUP BY trace_id, side, process
    ),
    _runs AS (
        SELECT
            trace_id, count(*) FILTER (side = 'device') AS devices,
            count(*) FILTER (side = 'device' AND NOT only_copies) > 0 AS computes,
            max(longest_call)['began'] AS call_ts, max(longest_call)['ns'] AS call_ns,
            call_ts < min(work_start) AND 2 * call_ns > min(work_start) - min(ops_start) AS is_start_up,
            least(min(work_start), coalesce(min(steps_start), if(is_start_up, call_ts + call_ns, min(ops_start)))) AS first_ts,
            greatest(max(work_end), coalesce(max(steps_end), max(ops_end))) AS last_ts,
            devices > 0 AND max(work_end) - min(work_start) >= 0.9 * (last_ts - first_ts) AS is_covered,
            if(is_covered, min(work_start), first_ts) AS run_start, if(is_covered, max(work_end), last_ts) AS run_end
        FROM _parts GROUP BY trace_id
    ),
    _numbered AS MATERIALIZED (
        SELECT
            *, row_number() OVER (PARTITION BY trace_id, side ORDER BY pid, process) AS turn,
            count(*) OVER (PARTITION BY trace_id, side) AS alike
        FROM (FROM _parts QUALIFY activity = max(activity) OVER (PARTITION BY trace_id, side))
    ),
    _hosts AS (FROM _numbered WHERE side = 'host' AND activity > 0 AND alike > 1),
    _ids AS (
        SELECT DISTINCT trace_id, side, process, correlation_id
        FROM _framework_spans() SEMI JOIN _hosts USING (trace_id) WHERE correlation_id <> 0
    ),
    _launched AS (
        SELECT d.trace_id, d.process AS device, h.process AS host, count(*) AS launches
        FROM _ids AS d JOIN _ids AS h USING (trace_id, correlation_id)
        WHERE d.side = 'device' AND h.side = 'host' GROUP BY ALL
    ),
    _devices AS (
        SELECT d.trace_id, d.process AS device, d.turn, d.only_copies, coalesce(first(h.process ORDER BY
            split_part(h.process, ' ', 1) <> split_part(d.process, ' ', 1), coalesce(is_likely, false) DESC,
            abs((h.turn - 0.5) / h.alike - (d.turn - 0.5) / d.alike), h.turn
        ), '') AS host
        FROM _numbered AS d LEFT JOIN _hosts AS h USING (trace_id)
        LEFT JOIN (
            SELECT *, launches >= 0.9 * max(launches) OVER (PARTITION BY trace_id, device) AS is_likely FROM _launched
        ) AS l ON l.trace_id = d.trace_id AND l.device = d.process AND l.host = h.process
        WHERE d.side = 'device'
        GROUP BY ALL
    ),
    _named AS (
        SELECT
            trace_id, coalesce(process, '') AS host, turn AS host_turn, 'process ' || process AS host_label,
            if(process IS NULL, rank, try_cast(
                regexp_extract(concat(process, ' ', title), '(?i)\brank[ _=:-]?(\d+)', 1) AS INTEGER
            )) AS rank
        FROM _runs JOIN Trace USING (trace_id) LEFT JOIN _hosts USING (trace_id)
    )
    SELECT
        trace_id, hash(trace_id, host, device) AS lane, host, host_turn, host_label, device, rank, run_start, run_end,
        row_number() OVER (PARTITION BY trace_id, host ORDER BY only_copies, turn) AS device_turn,
        coalesce(only_copies AND computes, false) AS is_bystander,
        nullif(concat_ws(' ', host_label, if(devices > 1, 'device ' || device, NULL)), '') AS worker
    FROM _named JOIN _runs USING (trace_id) LEFT JOIN _devices USING (trace_id, host);

-- A framework's spans with the columns of `_workers`. A span of the host is on its process's first lane,
-- and on none if it is of a lesser process beside several ranks. `lanes` has all the lanes of its process.
-- Each mention of `_workers` is slow to plan, so other macros pass its columns on and do not join it again.
CREATE OR REPLACE MACRO _worker_spans() AS TABLE
    WITH _known AS MATERIALIZED (
        SELECT *, list(lane) OVER (PARTITION BY trace_id, host) AS lanes FROM _workers(NULL, NULL, NULL)
    ),
    _places AS (
        SELECT *, unnest([hash(trace_id, 'device', device), if(device_turn = 1, hash(trace_id, 'host', host), NULL)]) AS place
        FROM _known
    )
    SELECT s.*, w.* EXCLUDE (trace_id, place) REPLACE (if(lane IS NULL, 'process ' || process, host_label) AS host_label)
    FROM _framework_spans() AS s
    LEFT JOIN (SELECT DISTINCT trace_id, host = '' AS is_lone FROM _known) USING (trace_id)
    LEFT JOIN _places AS w ON place = hash(s.trace_id, side, if(side = 'host' AND is_lone, '', process))
    WHERE side IS NOT NULL;

-- The work of a framework's devices. `submit_ts` is the start of the call that launched it, and
-- `launch_ts` is that, or failing it the start of its operator.
CREATE OR REPLACE MACRO _device_work(from_ts, to_ts, execution, kernel_only := false, region_name := NULL) AS TABLE
    WITH _linked AS MATERIALIZED (
        SELECT
            trace_id, id, lane, host, worker, is_bystander, run_start, run_end, side, start_ts, end_ts,
            CASE
                WHEN correlation_id <> 0 THEN hash(trace_id, host, correlation_id)
                WHEN sequence_id IS NOT NULL THEN hash(trace_id, host, sequence_id)
            END AS call,
            if(external_id <> 0, hash(trace_id, host, external_id), NULL) AS operator
        FROM _worker_spans()
        WHERE device IS NOT NULL AND (side = 'device' OR call IS NOT NULL OR operator IS NOT NULL)
    ),
    _calls AS (SELECT call, min(start_ts) AS submit_ts FROM _linked WHERE side = 'host' GROUP BY call),
    _operators AS (SELECT operator, min(start_ts) AS operator_ts FROM _linked WHERE side = 'host' GROUP BY operator)
    SELECT * EXCLUDE (side, call, operator, operator_ts), coalesce(submit_ts, operator_ts) AS launch_ts
    FROM _linked LEFT JOIN _calls USING (call) LEFT JOIN _operators USING (operator)
    WHERE side = 'device' AND end_ts >= start_ts;

-- A framework's steps. One ends when its span and the device work that it launched have ended, and
-- starts when its span has begun and the work launched before it has ended, so steps add up to the run
-- however far the host is ahead. Work from before the first recorded launch was launched before any step.
CREATE OR REPLACE MACRO _framework_steps(from_ts, to_ts, execution, kernel_only := false, region_name := NULL) AS TABLE
    WITH _on_host AS MATERIALIZED (
        SELECT trace_id, id, host, host_turn, host_label, lanes, device, rank, step, start_ts AS host_start, end_ts AS host_end
        FROM _worker_spans() WHERE side = 'host' AND (step IS NOT NULL OR id IN (SELECT launch_id FROM Execution))
    ),
    _marks AS (SELECT * EXCLUDE (device) FROM _on_host WHERE step IS NOT NULL),
    _work AS (
        SELECT trace_id, host, end_ts, coalesce(launch_ts, if(
            start_ts < min(start_ts) FILTER (launch_ts IS NOT NULL) OVER (PARTITION BY lane), -(1::BIGINT << 62), NULL
        )) AS launch_ts
        FROM _device_work(NULL, NULL, NULL)
        UNION ALL
        -- A linked execution is timed from its submit call, as the two traces' clocks may differ.
        SELECT l.trace_id, host, host_start + (e.end_ts - e.submit_ts), host_start
        FROM Execution AS e JOIN _on_host AS l ON l.trace_id = framework_trace_id AND l.id = launch_id
        WHERE device IS NULL
    ),
    _finished AS MATERIALIZED (
        SELECT
            hash(trace_id, host) AS launcher, launch_ts,
            max(max(end_ts)) OVER (PARTITION BY trace_id, host ORDER BY launch_ts) AS finish_ts
        FROM _work WHERE launch_ts IS NOT NULL GROUP BY trace_id, host, launch_ts
    ),
    _timed AS (
        SELECT _marks.*, earlier.finish_ts AS earlier_ts, if(
            own.finish_ts IS DISTINCT FROM earlier_ts AND host_end IS NOT NULL, greatest(host_end, own.finish_ts), host_end
        ) AS end_ts
        FROM _marks
        ASOF LEFT JOIN _finished AS earlier ON hash(trace_id, host) = earlier.launcher AND host_start > earlier.launch_ts
        ASOF LEFT JOIN _finished AS own ON hash(trace_id, host) = own.launcher AND host_end > own.launch_ts
    )
    SELECT
        * EXCLUDE (earlier_ts), if(earlier_ts < end_ts, greatest(host_start, earlier_ts), host_start) AS start_ts,
        end_ts - start_ts AS duration_ns
    FROM _timed;
