-- One spelling for a collective, from the names that Neuron, NCCL, gloo and custom kernels give it.
CREATE OR REPLACE MACRO _operation(given) AS
    coalesce(MAP {
        'allreduce': 'AllReduce', 'allgather': 'AllGather', 'reducescatter': 'ReduceScatter',
        'alltoallv': 'AllToAllV', 'alltoall': 'AllToAll', 'sendrecv': 'SendRecv',
        'broadcast': 'Broadcast', 'barrier': 'Barrier', 'permute': 'Permute',
        'crossdevicereduce': 'AllReduce', 'dispatch': 'Dispatch', 'combine': 'Combine'
    }[regexp_extract(
        lower(given).regexp_replace('[_-]', '', 'g'),
        'allreduce|allgather|reducescatter|alltoallv?|sendrecv|broadcast|barrier|permute|crossdevicereduce|dispatch|combine'
    )], given);

-- The size of an element, by the names that PyTorch's profiler uses.
CREATE OR REPLACE MACRO _element_bytes(type_name) AS
    CASE
        WHEN regexp_matches(type_name, '(?i)float8|^(byte|bool|((un)?signed )?char)$') THEN 1
        WHEN regexp_matches(type_name, '(?i)(half|bfloat16)$|^short') THEN 2
        WHEN lower(type_name) IN ('float', 'int') THEN 4
        WHEN lower(type_name) IN ('double', 'long', 'long int') THEN 8
    END;

-- Whether a row of CcOp is a barrier. Exports that number their rows give a barrier no op_id.
CREATE OR REPLACE MACRO _is_cc_barrier(operation, op_id, id) AS
    operation ILIKE '%barrier%' IS TRUE OR op_id IS NULL AND id IS NOT NULL;

-- The collectives that a device trace's summary states, where it has no rows of them and is taken whole.
CREATE OR REPLACE MACRO _stated_collectives(from_ts, to_ts, execution, kernel_only := false, region_name := NULL) AS TABLE
    SELECT
        trace_id, try_cast(cc_op_count AS BIGINT) AS calls, try_cast(total_time * 1e9 AS BIGINT) AS time_ns,
        try_cast(coalesce(cc_op_time, cc_op_active_time) * 1e9 AS BIGINT) AS total_ns,
        try_cast(least(coalesce(cc_op_active_time, cc_op_time), total_time) * 1e9 AS BIGINT) AS collective_ns
    FROM _own_summary() JOIN _windows(from_ts, to_ts, execution, kernel_only, region_name) USING (trace_id) ANTI JOIN CcOp USING (trace_id)
    WHERE _is_whole(window_start, window_end) AND total_ns > 0;

-- Whether any trace may have collectives, at a glance.
CREATE OR REPLACE MACRO _may_have_collectives() AS
    EXISTS (FROM CcOp) OR EXISTS (FROM SystemProfileEvents)
    OR EXISTS (FROM Summary WHERE cc_op_time > 0 OR cc_op_active_time > 0)
    OR EXISTS (FROM IngestIssue WHERE code = 'collectives_undecoded');

-- What each framework trace says of its job.
CREATE OR REPLACE MACRO _worlds() AS TABLE
    SELECT
        trace_id,
        max(try_cast(try(extra_attributes_json ->> '$.distributedInfo.world_size') AS BIGINT)) AS world_size,
        max(try_cast(try(extra_attributes_json ->> '$.distributedInfo.pg_count') AS BIGINT)) AS group_count
    FROM SystemProfileMetadata GROUP BY trace_id;

-- Every collective of every layer. `peers` names its group of ranks, and is NULL where a device trace
-- lists several groups and not its own rank. `site` tells apart those whose size is not recorded.
-- A device's barriers are no collectives, but are here with `is_barrier`, as they show who is late.
-- The arguments are unused, as in `_lane_runs`.
CREATE OR REPLACE MACRO _recorded_collectives(from_ts, to_ts, execution, kernel_only := false, region_name := NULL) AS TABLE
    WITH _on_device AS (
        SELECT
            trace_id, rank, start_ts, end_ts, if(_is_cc_barrier(operation, op_id, id), 'Barrier', operation) AS operation,
            dtype, stream_index,
            greatest(input_size, output_size) AS size_bytes,
            try_cast(replica_group AS BIGINT[][]) AS lists,
            if(len(lists) = 1, lists[1], list_filter(lists, lambda one: list_contains(one, rank))[1]) AS own,
            coalesce(
                len(coalesce(own, if(list_unique(list_transform(lists, lambda one: len(one))) = 1, lists[1], NULL))),
                nullif(list_unique(flatten(try_cast(src_target_pairs AS BIGINT[][]))), 0)::BIGINT
            ) AS ranks,
            if(len(lists) > 0, own::VARCHAR, concat(replica_group, src_target_pairs)) AS peers,
            _is_cc_barrier(CcOp.operation, op_id, id) AS is_barrier
        FROM CcOp JOIN Trace USING (trace_id) WHERE operation IS DISTINCT FROM 'Invalid'
    ),
    _spans AS (
        SELECT *, try_cast(extra_attributes_json AS JSON) AS args FROM SystemProfileEvents
        WHERE work_class IS NULL AND name IN ('cc_running', 'cc_exec_barrier')
    ),
    _in_runtime AS (
        SELECT
            trace_id, s.instance_id, s.process_id, s.nc_idx, coalesce(worker_gid, Trace.rank) AS rank,
            start_ts, end_ts, s.name AS operation, '' AS peers,
            if(
                count(DISTINCT _lane(trace_id, s.instance_id, s.process_id, s.nc_idx)) OVER (PARTITION BY trace_id) > 1,
                concat_ws(' ', 'process', s.instance_id, s.process_id, 'core ' || s.nc_idx), NULL
            ) AS worker,
            if(s.name = 'cc_running', 'op ' || (args ->> 'op_id') || coalesce(' of model ' || model_id, ''), NULL) AS site
        FROM _spans AS s JOIN Trace USING (trace_id)
        -- Both physical cores of a pair may report the same one.
        QUALIFY pcore_idx IS NOT DISTINCT FROM min(pcore_idx) OVER (
            PARTITION BY trace_id, s.instance_id, s.process_id, s.nc_idx, s.name
        )
    ),
    _in_framework AS (
        SELECT
            trace_id, lane, worker, device_turn, run_start, run_end, rank, start_ts, end_ts,
            coalesce(args ->> 'Collective name', s.name) AS operation,
            coalesce(args ->> 'dtype', args ->> '$."Input type"[0]') AS dtype,
            coalesce(try_cast(args ->> 'Group size' AS BIGINT), if(group_count = 1, world_size, NULL)) AS ranks,
            coalesce(args ->> 'Process Group Ranks', '') AS peers,
            try_cast(args -> 'Input Dims' AS BIGINT[][]) AS shapes,
            try_cast(_element_bytes(dtype) * coalesce(
                greatest(try_cast(args ->> 'In msg nelems' AS DOUBLE), try_cast(args ->> 'Out msg nelems' AS DOUBLE)),
                list_sum(list_transform(shapes, lambda shape: coalesce(list_product(shape), 1)))
                    * if(_operation(operation) = 'AllGather', ranks, 1)
            ) AS BIGINT) AS size_bytes
        FROM (
            SELECT *, try_cast(extra_attributes_json AS JSON) AS args FROM _worker_spans() WHERE work_class = 'collective'
        ) AS s
        LEFT JOIN _worlds() USING (trace_id)
    )
    SELECT
        trace_id, instance_id, process_id, nc_idx, coalesce(lane, _lane(trace_id, instance_id, process_id, nc_idx)) AS lane,
        worker, device_turn, run_start, run_end, coalesce(is_barrier, false) AS is_barrier,
        rank, start_ts, end_ts, end_ts - start_ts AS duration_ns, _operation(operation) AS operation,
        dtype, size_bytes, site, stream_index, ranks, peers
    FROM (FROM _on_device UNION ALL BY NAME FROM _in_runtime UNION ALL BY NAME FROM _in_framework);

-- The collectives in the window, each matched with the same one on the other ranks, if it can be.
--
-- A job is the lanes of one kind in one profile, or in several profiles of one rank each. Device
-- traces of different models are kept apart by the collectives that they hold. Collectives match by
-- their position among those of one group, stream, operation and size, if every rank has as many, and
-- only if the operation makes every rank wait for all. `own_ns` leaves out what an earlier collective
-- of the lane covers, and `delay_ns` is how much less of it this rank has than the median other rank.
CREATE OR REPLACE MACRO _collectives(from_ts, to_ts, execution, kernel_only := false, region_name := NULL) AS TABLE
    WITH _all AS MATERIALIZED (
        SELECT
            *, if(starts_with(operation, 'AllToAll'), NULL, size_bytes) AS common_bytes,
            greatest(end_ts - greatest(start_ts, max(end_ts) OVER (
                PARTITION BY lane ORDER BY start_ts, end_ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            )), 0) AS own_ns
        FROM _recorded_collectives(NULL, NULL, NULL) WHERE start_ts IS NOT NULL
    ),
    _members AS (
        SELECT
            trace_id, lane, kind, profile, max(c.rank) AS member_rank,
            if(kind = 'device', bit_xor(DISTINCT hash(operation, common_bytes)), 0) AS program,
            CASE
                WHEN member_rank IS NOT NULL THEN hash(member_rank, device_turn)
                WHEN kind = 'device' AND t.nc_idx IS NOT NULL THEN hash(t.instance_id, t.process_id, t.nc_idx)
                ELSE lane
            END AS who
        FROM _all AS c JOIN Trace AS t USING (trace_id)
        GROUP BY trace_id, lane, device_turn, kind, profile, t.instance_id, t.process_id, t.nc_idx
    ),
    _jobs AS (
        SELECT lane, who, hash(kind, program, if(
            member_rank IS NOT NULL
                AND count(DISTINCT hash(trace_id, member_rank)) OVER (PARTITION BY kind, program, profile) = 1,
            NULL, profile
        )) AS job
        FROM _members
    ),
    _placed AS (
        SELECT
            *, hash(job, peers, stream_index, operation, common_bytes) AS channel,
            row_number() OVER (PARTITION BY lane, channel ORDER BY start_ts, end_ts) AS ordinal
        FROM _all JOIN _jobs USING (lane)
    ),
    _sound AS (
        SELECT channel
        FROM (
            SELECT channel, lane, who, count(*) AS held FROM _placed
            WHERE peers IS NOT NULL AND regexp_matches(operation, '^(All|ReduceScatter$|Barrier$|cc_running$)')
            GROUP BY ALL
        )
        GROUP BY channel
        HAVING count(*) > 1 AND min(held) = max(held) AND count(DISTINCT who) = count(*)
    ),
    _matches AS (
        SELECT
            channel, ordinal, count(*) AS matched, min(duration_ns) AS transfer_ns,
            max(duration_ns) AS longest_ns, arg_min(rank, duration_ns) AS last_rank,
            arg_min(trace_id, duration_ns) AS last_trace_id,
            list_sort(list(own_ns))[count(*) // 2] AS lower_ns, list_sort(list(own_ns))[count(*) // 2 + 1] AS upper_ns
        FROM _placed SEMI JOIN _sound USING (channel)
        GROUP BY channel, ordinal
        HAVING count(duration_ns) = count(*) AND transfer_ns >= 0
    )
    SELECT
        trace_id, instance_id, process_id, nc_idx, lane, worker, run_start, run_end, is_barrier,
        job, rank, start_ts, end_ts, duration_ns, own_ns,
        operation, dtype, size_bytes, site, ranks, peers, matched,
        duration_ns - transfer_ns AS wait_ns,
        duration_ns = transfer_ns AND duration_ns < longest_ns AS is_last,
        if(transfer_ns < longest_ns, last_rank, NULL) AS last_rank,
        last_trace_id,
        if(own_ns <= lower_ns, upper_ns, lower_ns) - own_ns AS delay_ns
    FROM _placed LEFT JOIN _matches USING (channel, ordinal)
    LEFT JOIN (SELECT *, true AS is_device FROM _windows(from_ts, to_ts, execution, kernel_only, region_name)) USING (trace_id)
    WHERE duration_ns >= 0 AND if(
        is_device, in_window(start_ts, window_start, window_end),
        _is_times_only(execution, kernel_only, region_name) AND in_window(start_ts, from_ts, to_ts)
    );

-- Each lane's steps: those that a framework marks, or the time from one execution to the next.
CREATE OR REPLACE MACRO _lane_steps() AS TABLE
    WITH _marks AS (
        SELECT _lane(trace_id, instance_id, process_id, nc_idx) AS lane, start_ts, end_ts, true AS has_pause FROM Execution
        UNION ALL
        SELECT _lane(trace_id, NULL::VARCHAR, NULL::BIGINT, NULL::BIGINT), execution_start_ts, execution_end_ts, false
        FROM ExecutionInfo
        UNION ALL
        SELECT unnest(lanes), start_ts, end_ts, false FROM _framework_steps(NULL, NULL, NULL)
    )
    SELECT
        lane, start_ts AS step_ts,
        coalesce(if(has_pause, lead(start_ts) OVER (PARTITION BY lane ORDER BY start_ts), NULL), end_ts) - start_ts AS step_ns
    FROM _marks WHERE end_ts > start_ts;
