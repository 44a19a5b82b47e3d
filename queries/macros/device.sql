-- Whether an opcode only waits on a semaphore. The vendor leaves these out of engine time: in a
-- first execution they can be over 99% of it.
CREATE OR REPLACE MACRO is_wait(opcode_name) AS
    opcode_name IS NOT DISTINCT FROM 'EVENT_SEMAPHORE';

-- Whether an opcode is one that the vendor documents as set-up, not part of the execution proper.
CREATE OR REPLACE MACRO _is_setup(opcode_name) AS
    coalesce(opcode_name IN (
        'NOP', 'SET_ORDERING_MODE', 'EVENT_SEMAPHORE', 'EVENT_SEMAPHORE_RANGE_CLEAR', 'NOTIFY',
        'COMPARE_BRANCH', 'DRAIN', 'WRITE', 'TENSOR_LOAD', 'MODIFY_POOL_CONFIG'
    ), false);

-- An engine's name as Instruction spells it, from any case.
CREATE OR REPLACE MACRO _engine_name(spelling) AS
    CASE lower(spelling)
        WHEN 'tensor' THEN 'Tensor'
        WHEN 'vector' THEN 'Vector'
        WHEN 'scalar' THEN 'Scalar'
        WHEN 'gpsimd' THEN 'GpSimd'
        WHEN 'sync' THEN 'Sync'
        ELSE spelling
    END;

-- A quotient that is NULL, not infinite, when the divisor is 0.
CREATE OR REPLACE MACRO _ratio(dividend, divisor) AS
    dividend / nullif(divisor, 0);

-- The total of an amount over the rows that are counted. It is 0 when no such row has one but
-- others do, and NULL only when the amount was never recorded.
CREATE OR REPLACE MACRO _total(amount, is_counted) AS
    sum(amount * is_counted::INTEGER)::BIGINT;

-- Whether a trace is in a list. A semi-join stays fast with hundreds of traces.
CREATE OR REPLACE MACRO _among(id, ids) AS
    id IN (SELECT unnest(ids));

-- The ids of the selection's device traces, as a list.
CREATE OR REPLACE MACRO _device_traces() AS
    (SELECT list(trace_id) FROM Trace WHERE kind = 'device');

-- Whether a window leaves the trace whole, so that figures stored for all of it apply.
CREATE OR REPLACE MACRO _is_whole(window_start, window_end) AS
    window_start IS NULL AND window_end IS NULL;

-- The summaries that came with their traces, as opposed to those computed at ingest.
CREATE OR REPLACE MACRO _own_summary() AS TABLE
    FROM Summary WHERE is_derived IS NOT TRUE;

-- For each trace that has timed rows: window_ns, the length of its part of the window and the
-- denominator of every share of time. Events do not show the idle time at a trace's ends, so the
-- recorded length comes first, then the executions' bounds, and only then the events' span.
CREATE OR REPLACE MACRO _trace_window(ids, window_start, window_end) AS TABLE
    WITH _events AS (
        SELECT
            trace_id, min(start_ts) AS first_ts, greatest(max(start_ts), max(end_ts)) AS last_ts
        FROM (
            SELECT trace_id, start_ts, end_ts FROM Instruction
            UNION ALL SELECT trace_id, start_ts, end_ts FROM ActiveTime
            UNION ALL SELECT trace_id, start_ts, end_ts FROM DmaPacket
            UNION ALL SELECT trace_id, start_ts, end_ts FROM DmaPacketAggregated
            UNION ALL SELECT trace_id, start_ts, end_ts FROM CcOp
        )
        WHERE _among(trace_id, ids)
        GROUP BY trace_id
    ),
    _executions AS (
        SELECT trace_id, min(execution_start_ts) AS run_start, max(execution_end_ts) AS run_end
        FROM ExecutionInfo
        WHERE execution_end_ts > execution_start_ts
        GROUP BY trace_id
    ),
    _recorded AS (
        SELECT trace_id, max(total_time) * 1e9 AS recorded_ns
        FROM _own_summary()
        WHERE total_time > 0 AND isfinite(total_time)
        GROUP BY trace_id
    ),
    _extents AS (
        SELECT
            trace_id,
            coalesce(recorded_ns, run_end - run_start, last_ts - first_ts) AS whole_ns,
            -- Most traces count from zero; one whose events begin after its length cannot.
            least(first_ts, coalesce(run_start, if(first_ts < recorded_ns, 0, NULL))) AS origin_ts,
            greatest(last_ts, run_end, origin_ts + recorded_ns::BIGINT) AS final_ts,
            CASE
                WHEN recorded_ns IS NOT NULL THEN 'the stored summary'
                WHEN run_start IS NOT NULL THEN 'the executions'
                ELSE 'the span of events'
            END AS time_basis
        FROM _events LEFT JOIN _executions USING (trace_id) LEFT JOIN _recorded USING (trace_id)
    )
    SELECT
        trace_id,
        if(
            _is_whole(window_start, window_end),
            whole_ns,
            clip_ns(origin_ts, final_ts, window_start, window_end)
        ) AS window_ns,
        if(_is_whole(window_start, window_end), time_basis, 'the window') AS time_basis
    FROM _extents;

-- Rows for ActiveTime: when each engine of each physical core ran anything but a wait.
CREATE OR REPLACE MACRO _active_time(ids) AS TABLE
    WITH _working AS (
        SELECT trace_id, engine, pcore_idx, start_ts, end_ts
        FROM Instruction
        WHERE _among(trace_id, ids) AND engine IS NOT NULL AND NOT is_wait(opcode)
    )
    SELECT
        trace_id, lower(engine) AS engine, pcore_idx, start_ts, end_ts,
        end_ts - start_ts AS duration_ns, true AS is_derived
    FROM merge_intervals('_working', ['trace_id', 'engine', 'pcore_idx']);

-- The count, summed time and union of each engine's opcodes in a window, over both physical cores.
CREATE OR REPLACE MACRO _opcode_totals(ids, window_start, window_end) AS TABLE
    WITH _opcode_rows AS NOT MATERIALIZED (
        -- Sorting by one 64-bit number takes under half the time of sorting by the names.
        SELECT trace_id, engine, opcode, hash(trace_id, engine, opcode) AS key, start_ts, end_ts
        FROM Instruction
        WHERE _among(trace_id, ids)
    ),
    _opcode_spans AS (FROM clip_intervals('_opcode_rows', window_start, window_end)),
    _opcode_sums AS (
        SELECT
            trace_id, engine, opcode, key,
            count(*) FILTER (in_window(start_ts, window_start, window_end)) AS instruction_count,
            sum(clip_ns(start_ts, end_ts, window_start, window_end))::BIGINT AS instruction_time_ns
        FROM _opcode_rows
        GROUP BY ALL
    )
    SELECT * EXCLUDE (key, union_ns), coalesce(union_ns, instruction_time_ns) AS active_time_ns
    FROM _opcode_sums LEFT JOIN union_ns('_opcode_spans', ['key']) USING (key)
    WHERE instruction_count > 0 OR instruction_time_ns > 0;

-- Rows for OpcodeSummary. Like the vendor's other `_percent` figures, the share is 0 to 1.
CREATE OR REPLACE MACRO _opcode_summary(ids) AS TABLE
    SELECT totals.*, _ratio(active_time_ns, window_ns) AS active_time_percent
    FROM _opcode_totals(ids, NULL, NULL) AS totals
    JOIN _trace_window(ids, NULL, NULL) USING (trace_id);
