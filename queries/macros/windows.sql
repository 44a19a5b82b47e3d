-- The part of an amount that is done before a time, if it is spread evenly over a span. It is rounded
-- down, so the parts between times add up exactly. A span without a length has it all at its start.
CREATE OR REPLACE MACRO _done_before(amount, span_start, span_end, ts) AS
    CASE
        WHEN ts <= span_start OR span_start IS NULL THEN amount * 0
        WHEN ts < span_end THEN (amount::HUGEINT * (ts - span_start) // (span_end - span_start))::BIGINT
        ELSE amount
    END;

-- The part of such an amount that lies in a window.
CREATE OR REPLACE MACRO _window_part(amount, span_start, span_end, window_start, window_end) AS
    CASE
        WHEN _is_whole(window_start, window_end) THEN amount
        WHEN window_end <= window_start THEN amount * 0
        ELSE if(window_end IS NULL, amount, _done_before(amount, span_start, span_end, window_end))
            - if(window_start IS NULL, 0, _done_before(amount, span_start, span_end, window_start))
    END;

-- What is left of an amount when `done` of `total` is done, with the sign of `bound`.
CREATE OR REPLACE MACRO _remainder(amount, done, total, bound) AS
    (sign(bound) * (amount - amount::HUGEINT * done // nullif(total, 0)))::BIGINT;

-- The bounds of each window, with the execution that each falls in. Work that is unfinished at a bound is
-- added to the window at its start and taken from it at its end: `bound` is n and -n for the nth window. An
-- open window has no rows, so whatever is joined to these is not read.
CREATE OR REPLACE MACRO _window_bounds(windows) AS TABLE
    SELECT
        trace_id, bound, bound_ts, is_sampled, kept_from_ts, coalesce(kept_from_ts, kept_to_ts) IS NOT NULL AS is_cut,
        coalesce(max(execution_start_ts) FILTER (execution_start_ts <= bound_ts), -9223372036854775807) AS run_start,
        coalesce(min(execution_start_ts) FILTER (execution_start_ts > bound_ts), 9223372036854775807) AS next_start,
        coalesce(bound_ts < max(execution_end_ts) FILTER (execution_start_ts <= bound_ts), true) AS is_inside
    FROM (
        SELECT trace_id, unnest([nth, -nth]) AS bound, unnest([window_start, window_end]) AS bound_ts
        FROM (SELECT *, row_number() OVER (PARTITION BY trace_id ORDER BY window_start) AS nth FROM query_table(windows))
        WHERE (window_end <= window_start) IS NOT TRUE
    )
    JOIN Trace USING (trace_id) LEFT JOIN ExecutionInfo USING (trace_id)
    WHERE bound_ts IS NOT NULL
    GROUP BY trace_id, bound, bound_ts, is_sampled, kept_from_ts, is_cut;

-- At each of `bounds`, how far each transfer of that execution has got: `done` of `total`. That is in
-- bytes of its packets, or without those in its own time. Packets of no transfer have a row for each queue.
CREATE OR REPLACE MACRO _dma_progress(bounds) AS TABLE
    WITH _packets AS (
        SELECT
            trace_id, bound, packet_aggregation_id AS id, coalesce(pcore_idx, 0) AS core, queue_idx,
            sum(transfer_bytes) AS total, sum(_done_before(transfer_bytes, start_ts, end_ts, bound_ts)) AS done
        FROM _kernel_packets() JOIN query_table(bounds) USING (trace_id)
        WHERE start_ts >= run_start AND start_ts < next_start AND _is_payload(queue_type, transfer_bytes)
        GROUP BY ALL
    ),
    _transfers AS (
        FROM _kernel_transfers() JOIN query_table(bounds) USING (trace_id)
        WHERE start_ts >= run_start AND start_ts < next_start
    )
    SELECT
        * EXCLUDE (total, done, core, queue_idx),
        coalesce(core, pcore_idx, 0) AS core, coalesce(_packets.queue_idx, _transfers.queue_idx) AS queue_idx,
        -- An ingest's window may have left out some of the packets.
        greatest(coalesce(_packets.total, transfer_bytes), if(is_cut, transfer_bytes, NULL)) AS total,
        coalesce(_packets.done, _done_before(transfer_bytes, start_ts, end_ts, bound_ts)) AS done
    FROM _packets FULL JOIN _transfers USING (trace_id, bound, id);

-- The transfers of each window: the sum of the bytes over the rows that are `counted` is what moved in it.
-- A transfer has one row that `is_start`, which counts if it starts there, and one for each bound that
-- finds it unfinished.
CREATE OR REPLACE MACRO _window_transfers(windows) AS TABLE
    WITH _transfer_bounds AS (FROM _window_bounds(windows)),
    _unfinished AS (
        SELECT
            trace_id, bound, id, variable, source, dest, pcore_idx, queue_type, start_ts, end_ts,
            read_num_sbuf_partitions, write_num_sbuf_partitions, transfer_bytes, read_bytes, write_bytes,
            sum(done) AS done, sum(total) AS total
        FROM _dma_progress('_transfer_bounds') WHERE start_ts < bound_ts
        GROUP BY ALL HAVING sum(done) < sum(total)
    )
    SELECT
        trace_id, id, variable, source, dest, pcore_idx, queue_type, read_num_sbuf_partitions,
        write_num_sbuf_partitions, transfer_bytes AS size, transfer_bytes, read_bytes, write_bytes,
        clip_ns(start_ts, end_ts, window_start, window_end) AS clipped_ns,
        in_window(start_ts, window_start, window_end) AS counted, true AS is_start
    FROM _kernel_transfers() JOIN query_table(windows) USING (trace_id)
    UNION ALL BY NAME
    SELECT
        * EXCLUDE (bound, start_ts, end_ts, done, total, transfer_bytes, read_bytes, write_bytes), transfer_bytes AS size,
        _remainder(COLUMNS('^.*_bytes$'), done, total, bound) AS '\0',
        true AS counted, false AS is_start
    FROM _unfinished;

-- The engine whose instructions feed a dynamic queue, by the queue's name.
CREATE OR REPLACE MACRO _queue_engine(queue_label) AS
    CASE regexp_extract(queue_label, '^q([A-Za-z]+?)Dynamic', 1)
        WHEN '' THEN NULL WHEN 'Pool' THEN 'GpSimd' WHEN 'Act' THEN 'Scalar' WHEN 'SP' THEN 'Sync'
        ELSE regexp_extract(queue_label, '^q([A-Za-z]+?)Dynamic', 1)
    END;

-- Each instruction with its FLOPs and bytes, and with what tells where it came from. The bytes of one that
-- `is_trigger` are moved by the DMA that it starts.
CREATE OR REPLACE MACRO _instruction_work() AS TABLE
    SELECT
        trace_id, pcore_idx, engine, opcode, static_id, start_ts, end_ts, undecoded,
        nki_source_location, bir_debug_info_source_location, layer, hlo_name,
        coalesce(tensor_instruction_type = 'TRANSPOSE', flops_transpose > 0) AS is_transpose,
        (
            hbm_read_bytes > 0 OR hbm_write_bytes > 0 OR contains(undecoded, 'hbm')
            OR sbuf_write_bytes > 0 AND (opcode = 'WRITE' OR contains(opcode, 'DMA'))
        ) IS TRUE AS is_trigger,
        raw_flops, adjusted_flops,
        COLUMNS('^(hbm|sbuf|psum|spill|\w+_queue)_(\w+_)?bytes$')
    FROM _real_instructions();

-- An ingest's window can keep a transfer and leave out its trigger. These rows stand for such triggers.
CREATE OR REPLACE MACRO _dropped_triggers(bounds) AS TABLE
    SELECT
        trace_id, bound, coalesce(pcore_idx, 0) AS core, trigger AS start_ts,
        if(NOT contains(source, 'SB'), read_bytes, NULL) AS hbm_read_bytes,
        if(NOT contains(dest, 'SB'), write_bytes, NULL) AS hbm_write_bytes,
        if(contains(source, 'SB'), read_bytes, NULL) AS sbuf_read_bytes,
        if(contains(dest, 'SB'), write_bytes, NULL) AS sbuf_write_bytes,
        if(contains(dest, 'VIRTUAL'), sbuf_read_bytes, NULL) AS spill_save_bytes,
        if(contains(source, 'VIRTUAL'), sbuf_write_bytes, NULL) AS spill_reload_bytes,
        if(queue_type = 'input', transfer_bytes, NULL) AS input_queue_bytes,
        if(queue_type = 'output', transfer_bytes, NULL) AS output_queue_bytes,
        if(queue_type = 'data', transfer_bytes, NULL) AS weight_queue_bytes,
        if(contains(source || dest, 'unknown') IS NOT FALSE, 'hbm,sbuf', NULL) AS undecoded
    FROM _kernel_transfers() JOIN query_table(bounds) USING (trace_id)
    WHERE trigger < kept_from_ts AND trigger >= run_start AND queue_type IS DISTINCT FROM 'instruction';

-- The triggers of DMA that is unfinished at one of `bounds`, with the signed remainder of their bytes. Those
-- follow the packets of the transfer that names the trigger. Where none does, as in most exports, the triggers
-- take the bytes of their queue in turn. Where the packets are missing they are marked as undecoded.
CREATE OR REPLACE MACRO _unfinished_triggers(bounds) AS TABLE
    WITH _kept AS MATERIALIZED (
        SELECT
            COLUMNS('^(hbm|sbuf|spill|\w+_queue)_(\w+_)?bytes$'), trace_id, bound, engine, opcode, start_ts, end_ts, undecoded,
            nki_source_location, bir_debug_info_source_location, layer, hlo_name, coalesce(pcore_idx, 0) AS core
        FROM _instruction_work() JOIN query_table(bounds) USING (trace_id)
        WHERE is_trigger AND start_ts >= run_start AND start_ts < next_start
    ),
    _triggers AS MATERIALIZED (
        SELECT
            *, start_ts AS trigger_ts, if(opcode = 'WRITE', NULL, engine) AS queue_engine,
            -- A packet's size is what it writes, which a cast makes unlike what it reads.
            coalesce(nullif(coalesce(hbm_write_bytes, 0) + coalesce(sbuf_write_bytes, 0), 0), hbm_read_bytes, 0) AS size
        FROM (FROM _kept UNION ALL BY NAME FROM _dropped_triggers(bounds) ANTI JOIN _kept USING (trace_id, core, start_ts))
        JOIN query_table(bounds) USING (trace_id, bound)
    ),
    _streams AS MATERIALIZED (
        SELECT
            trace_id, bound, core, if(is_named OR is_cut, trigger, NULL) AS trigger_ts,
            if(trigger_ts IS NULL, feeder, NULL) AS queue_engine, sum(done) AS done, sum(total) AS total
        FROM _dma_progress(bounds)
        LEFT JOIN (
            SELECT DISTINCT trace_id, core, start_ts AS trigger, true AS is_named FROM _triggers
        ) USING (trace_id, core, trigger)
        LEFT JOIN (
            SELECT trace_id, coalesce(pcore_idx, 0) AS core, idx AS queue_idx, min(_queue_engine(name)) AS feeder
            FROM DmaQueuesInfo GROUP BY ALL
        ) USING (trace_id, core, queue_idx)
        WHERE queue_type IS DISTINCT FROM 'instruction'
        GROUP BY ALL
    ),
    -- Without a transfer of its own, an instruction shares its engine's queue, or else the core's other queues.
    _queued AS (
        SELECT
            _triggers.*, coalesce(own.done, queue.done, other.done) AS moved, coalesce(own.total, queue.total, other.total) AS movable,
            (own_ts, if(own_ts IS NULL, queue.queue_engine, NULL)) AS stream,
            (trace_id, bound) IN (SELECT (trace_id, bound) FROM _streams) AS has_dma
        FROM _triggers
        LEFT JOIN (SELECT * EXCLUDE (queue_engine), trigger_ts AS own_ts FROM _streams) AS own USING (trace_id, bound, core, trigger_ts)
        LEFT JOIN _streams AS queue USING (trace_id, bound, core, queue_engine)
        LEFT JOIN (FROM _streams WHERE trigger_ts IS NULL AND queue_engine IS NULL) AS other USING (trace_id, bound, core)
    ),
    _placed AS (
        SELECT
            *, sum(size) OVER _stream AS asked,
            sum(size) OVER (_stream ORDER BY start_ts, engine, size ROWS UNBOUNDED PRECEDING) - size AS ahead,
            is_sampled AND NOT is_cut AND coalesce(movable, 0) < asked AS lost_packets,
            is_inside AND (contains(undecoded, 'hbm') OR NOT has_dma OR lost_packets) IS TRUE AS is_unknown,
            movable > 0 OR is_cut AS follows_dma
        FROM _queued
        WINDOW _stream AS (PARTITION BY trace_id, bound, core, stream)
    ),
    _progress AS (
        SELECT
            *, if(follows_dma, size, end_ts - start_ts)::HUGEINT AS total,
            if(
                follows_dma,
                greatest(coalesce(asked * moved // greatest(movable, if(is_cut, asked, 1)), 0) - ahead, 0),
                bound_ts - start_ts
            ) AS done
        FROM _placed WHERE start_ts < bound_ts
    )
    SELECT
        trace_id, engine, opcode, nki_source_location, bir_debug_info_source_location, layer, hlo_name,
        if(is_unknown, 'hbm,sbuf', undecoded) AS undecoded, _remainder(COLUMNS('^.*_bytes$'), done, total, bound) AS '\0'
    FROM _progress WHERE done < total OR is_unknown;

-- The instructions of each window, in the manner of _window_transfers: their FLOPs and bytes, summed over the
-- rows that are `counted`, are those of the window. A compute instruction's are spread over its own time.
-- `with_bytes := false` leaves the bytes of DMA at their triggers, which is far quicker to plan. It is for
-- callers that read none, or whose windows are open.
CREATE OR REPLACE MACRO _window_instructions(windows, with_bytes := true) AS TABLE
    WITH _work_bounds AS (FROM _window_bounds(windows)),
    _moving AS (FROM _unfinished_triggers('_work_bounds')),
    _nothing AS (SELECT NULL::INTEGER AS trace_id WHERE false)
    SELECT * EXCLUDE (window_start, window_end, is_trigger), in_window(start_ts, window_start, window_end) AS counted, true AS is_start
    FROM _instruction_work() JOIN query_table(windows) USING (trace_id)
    UNION ALL BY NAME
    SELECT
        trace_id, engine, opcode, static_id, nki_source_location, bir_debug_info_source_location, layer, hlo_name,
        is_transpose, undecoded, true AS counted, false AS is_start,
        _remainder(COLUMNS('^(\w+_flops|(sbuf|psum)_\w+)$'), bound_ts - start_ts, end_ts - start_ts, bound) AS '\0'
    FROM _instruction_work() JOIN _work_bounds USING (trace_id)
    WHERE start_ts < bound_ts AND end_ts > bound_ts AND NOT is_trigger
    UNION ALL BY NAME
    SELECT *, true AS counted, false AS is_start FROM query_table(if(with_bytes, '_moving', '_nothing'));
