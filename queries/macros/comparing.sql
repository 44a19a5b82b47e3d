-- A name with `*` for whatever changes from run to run: UUIDs, hashes, long numbers and pids.
CREATE OR REPLACE MACRO _stable_name(given) AS
    given
        .regexp_replace('[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}', '*', 'g')
        .regexp_replace('pid_\d+', 'pid_*', 'g');

-- A model's stable name, with its turn if there are others of that name.
CREATE OR REPLACE MACRO _model_label(stable, turn, namesakes) AS
    if(namesakes > 1, coalesce(stable, 'model') || ' (' || turn || ' of ' || namesakes || ')', stable);

-- Every finished execution or step. `graph` tells a trace's models or processes apart. `begin_ts` is when
-- the host began on it, and `host_end` when it left a step. The first of a model on a core is warm-up,
-- unless it is the only one.
CREATE OR REPLACE MACRO _repetitions(kernel_only := false) AS TABLE
    WITH _timed AS (
        SELECT
            trace_id, neff_name AS graph, if(kernel_only, kernel_start_ts, execution_start_ts) AS start_ts,
            if(kernel_only, kernel_end_ts, execution_end_ts) AS end_ts, end_ts - start_ts AS duration_ns
        FROM ExecutionInfo
        UNION ALL BY NAME
        SELECT
            trace_id, instance_id, process_id, nc_idx, coalesce(model_name, model_id) AS graph,
            submit_ts, start_ts, end_ts, duration_ns
        FROM Execution
        UNION ALL BY NAME
        SELECT trace_id, 'process ' || host_turn AS graph, host_start AS submit_ts, host_end, start_ts, end_ts, duration_ns
        FROM _framework_steps(NULL, NULL, NULL)
        SEMI JOIN (FROM Trace WHERE kind = 'framework') USING (trace_id)
    )
    SELECT
        * EXCLUDE (submit_ts), least(submit_ts, start_ts) AS begin_ts,
        row_number() OVER of_model = 1 AND lead(start_ts) OVER of_model IS NOT NULL AS is_warm_up,
        lead(start_ts) OVER of_model - start_ts AS period_ns
    FROM _timed
    WHERE duration_ns > 0
    WINDOW of_model AS (PARTITION BY trace_id, instance_id, process_id, nc_idx, graph ORDER BY start_ts, end_ts);
