-- For each trace, the counts and times of its instructions in a window, under the names of Summary.
CREATE OR REPLACE MACRO _instruction_figures(windows) AS TABLE
    -- Plain sums come first, so that names are compared once for each group and not for each row.
    WITH _instructions AS (
        SELECT
            trace_id, engine, opcode, in_window(start_ts, window_start, window_end) AS counted,
            count(*) AS instructions, min(start_ts) AS first_ts, max(end_ts) AS last_ts,
            sum(clip_ns(start_ts, end_ts, window_start, window_end)) AS clipped_ns
        FROM _real_instructions() JOIN query_table(windows) USING (trace_id)
        GROUP BY trace_id, engine, opcode, counted
    )
    SELECT
        trace_id,
        _total(instructions, counted AND engine IS NOT DISTINCT FROM 'Tensor') AS tensor_engine_instruction_count,
        _total(instructions, counted AND engine IS NOT DISTINCT FROM 'Vector') AS vector_engine_instruction_count,
        _total(instructions, counted AND engine IS NOT DISTINCT FROM 'Scalar') AS scalar_engine_instruction_count,
        _total(instructions, counted AND engine IS NOT DISTINCT FROM 'GpSimd') AS gpsimd_engine_instruction_count,
        _total(instructions, counted AND engine IS NOT DISTINCT FROM 'Sync') AS sync_engine_instruction_count,
        _total(work_ns, engine = 'Tensor') / 1e9 AS tensor_engine_instruction_time,
        _total(work_ns, engine = 'Vector') / 1e9 AS vector_engine_instruction_time,
        _total(work_ns, engine = 'Scalar') / 1e9 AS scalar_engine_instruction_time,
        _total(work_ns, engine = 'GpSimd') / 1e9 AS gpsimd_engine_instruction_time,
        _total(work_ns, engine = 'Sync') / 1e9 AS sync_engine_instruction_time,
        _total(instructions, counted AND opcode = 'MATMUL') AS matmul_instruction_count,
        _total(instructions, counted AND opcode IN ('ACTIVATE', 'ACTIVATE_QUANTIZE')) AS activate_instruction_count,
        _total(clipped_ns, opcode IN ('ACTIVATE', 'ACTIVATE_QUANTIZE')) / 1e9 AS activate_instruction_time,
        min(first_ts) FILTER (NOT _is_setup(opcode)) AS first_work_ts,
        max(last_ts) FILTER (NOT _is_setup(opcode)) AS last_work_ts
    FROM (SELECT *, if(is_wait(opcode), 0, clipped_ns) AS work_ns FROM _instructions)
    GROUP BY trace_id;

-- How a DMA queue's descriptors were made: static, software_dynamic or hardware_dynamic.
CREATE OR REPLACE MACRO _dma_kind(type_name) AS
    CASE
        WHEN type_name IN ('software_dynamic', 'hardware_dynamic') THEN type_name
        WHEN type_name NOT IN ('dynamic', 'unknown') THEN 'static'
    END;

-- For each trace, what its DMA packets add up to in a window.
CREATE OR REPLACE MACRO _packet_figures(windows) AS TABLE
    WITH _packets AS (
        SELECT
            trace_id, in_window(start_ts, window_start, window_end) AS counted, _dma_kind(queue_type) AS kind,
            count(*) AS packets, min(start_ts) AS first_ts, max(end_ts) AS last_ts,
            sum(_window_part(transfer_bytes, start_ts, end_ts, window_start, window_end)) AS moved,
            sum(clip_ns(start_ts, end_ts, window_start, window_end)) AS clipped_ns
        FROM _kernel_packets() JOIN query_table(windows) USING (trace_id)
        GROUP BY trace_id, counted, queue_type
    )
    SELECT
        trace_id,
        sum(clipped_ns) / 1e9 AS dma_packet_time,
        _total(packets, counted) AS packet_count,
        sum(moved)::BIGINT AS packet_bytes,
        _total(packets * counted::INTEGER, kind = 'static') AS static_dma_packet_count,
        _total(packets * counted::INTEGER, kind = 'software_dynamic') AS software_dynamic_dma_packet_count,
        _total(packets * counted::INTEGER, kind = 'hardware_dynamic') AS hardware_dynamic_dma_packet_count,
        _total(moved, kind = 'static') AS static_dma_size,
        _total(moved, kind = 'software_dynamic') AS software_dynamic_dma_size,
        _total(moved, kind = 'hardware_dynamic') AS hardware_dynamic_dma_size,
        min(first_ts) AS first_packet_ts,
        max(last_ts) AS last_packet_ts
    FROM _packets
    GROUP BY trace_id;

-- For each trace, the seconds in a window for which each engine, each kind of DMA, collectives and
-- any of them were active. Whatever was not active there has NULL.
CREATE OR REPLACE MACRO _active_figures(windows) AS TABLE
    -- Rows derived at ingest are the instructions, already merged. The vendor's own rows are its
    -- answer, which is not used where there are instructions to recompute it from.
    WITH _premerged AS (
        SELECT DISTINCT trace_id FROM ActiveTime WHERE is_derived
        UNION
        -- Without DISTINCT, EXCEPT would hold every row in memory.
        (SELECT DISTINCT trace_id FROM ActiveTime EXCEPT SELECT DISTINCT trace_id FROM Instruction)
    ),
    _activity AS (
        SELECT trace_id, lower(engine) AS part, start_ts, end_ts
        FROM _real_instructions() ANTI JOIN _premerged USING (trace_id)
        WHERE NOT is_wait(opcode)
        UNION ALL
        SELECT trace_id, lower(engine), start_ts, end_ts
        FROM ActiveTime SEMI JOIN _premerged USING (trace_id)
        UNION ALL
        SELECT trace_id, coalesce(_dma_kind(queue_type), 'other_dma'), start_ts, end_ts
        FROM _dma_spans()
        UNION ALL
        SELECT trace_id, 'cc_op', start_ts, end_ts FROM _device_collectives()
    ),
    _clipped AS (FROM _within('_activity', windows)),
    _part_edges AS (FROM _edges('_clipped')),
    -- The wider unions are taken over merged intervals, which are far fewer than the events.
    _merged AS MATERIALIZED (FROM _outer_edges('_part_edges')),
    _wider AS (
        SELECT trace_id, 'total' AS part, ts, is_end FROM _merged
        UNION ALL
        SELECT trace_id, 'all_dma', ts, is_end
        FROM _merged
        WHERE part IN ('static', 'software_dynamic', 'hardware_dynamic', 'other_dma')
    )
    PIVOT (
        SELECT trace_id, part, _enclosed_ns(ts, is_end) AS ns
        FROM (FROM _merged UNION ALL FROM _outer_edges('_wider'))
        GROUP BY trace_id, part
    )
    ON part IN (
        'tensor', 'vector', 'scalar', 'gpsimd', 'sync', 'static', 'software_dynamic',
        'hardware_dynamic', 'all_dma', 'cc_op', 'total'
    )
    USING sum(ns) / 1e9
    GROUP BY trace_id;

-- The best utilisation that the roofline allows for so many FLOPs per byte of HBM traffic.
CREATE OR REPLACE MACRO _roofline_limit(flops, traffic, ridge) AS
    if(flops / nullif(traffic * ridge, 0) > 1, 1, flops / nullif(traffic * ridge, 0));

-- For each trace that has timed rows, the figures of Summary that rows can give, in a window.
-- `has_all_work` says that the window leaves out only the runtime.
CREATE OR REPLACE MACRO _summary_figures(windows, with_bytes := true, has_all_work := false) AS TABLE
    WITH _transfers AS (
        SELECT
            trace_id,
            _total(1, counted AND is_start) AS transfer_count, _total(transfer_bytes, counted) AS transfer_bytes,
            sum(clipped_ns) / 1e9 AS transfer_time,
            _ratio(_total(size, counted AND is_start), transfer_count) AS mean_bytes
        FROM _window_transfers(windows)
        GROUP BY trace_id
    ),
    -- What a raw trace says that it could not decode. Whatever else it lacks did not happen.
    _decoding AS (
        SELECT
            trace_id, bool_or(format = 'ntff') AS is_raw, bool_or(exported_from IS NOT NULL) AS is_ours, bool_or(is_filtered) IS TRUE AS is_partial,
            count_if(code IS NOT DISTINCT FROM 'ungrouped_packets') > 0 AS lacks_transfers,
            count_if(code IS NOT DISTINCT FROM 'collectives_undecoded') > 0 AS lacks_collectives
        FROM Trace LEFT JOIN IngestIssue USING (trace_id)
        GROUP BY trace_id
    ),
    _collectives AS (
        SELECT
            trace_id,
            _total(1, in_window(start_ts, window_start, window_end)) AS collective_count,
            sum(clip_ns(start_ts, end_ts, window_start, window_end)) / 1e9 AS collective_time
        FROM _device_collectives() JOIN query_table(windows) USING (trace_id)
        GROUP BY trace_id
    ),
    _peaks AS (SELECT trace_id, core_peak, cores, hbm_peak AS bandwidth, clock FROM _hardware()),
    _hulls AS (
        SELECT
            trace_id, min(window_start) AS window_start, max(window_end) AS window_end,
            bool_and(_is_whole(window_start, window_end) OR has_all_work AND _is_whole(kept_from_ts, kept_to_ts)) AS is_all
        FROM query_table(windows) LEFT JOIN Trace USING (trace_id) GROUP BY trace_id
    ),
    -- The model's sizes and FLOPs are not spread over time, so a part of the work has none.
    _tensors AS (
        SELECT
            trace_id,
            _total(size, type = 'WEIGHT') AS weight_size_bytes,
            _total(size, type IN ('IN', 'WEIGHT')) AS inputs_and_weights_size_bytes,
            _total(size, type IN ('IN', 'OUT', 'WEIGHT')) AS inputs_outputs_weights_size_bytes
        FROM TensorInfo JOIN _hulls USING (trace_id)
        WHERE is_all
        GROUP BY trace_id
    ),
    _model AS (
        SELECT
            trace_id, max(model_flops) AS all_model_flops, max(cc_op_count) AS stated_collectives,
            max(if(is_all, model_flops, NULL)) AS model_flops
        FROM _own_summary() JOIN _hulls USING (trace_id)
        GROUP BY trace_id
    ),
    _engine_traces AS (
        SELECT DISTINCT trace_id, 0 AS idle FROM ActiveTime
    ),
    _measured AS (
        SELECT
            * EXCLUDE (
                tensor, vector, scalar, gpsimd, sync, static, software_dynamic, hardware_dynamic,
                all_dma, cc_op, total, transfer_count, transfer_bytes, transfer_time, mean_bytes,
                collective_count, collective_time, stated_collectives, all_model_flops, is_raw, is_ours, is_partial,
                lacks_transfers, lacks_collectives
            ),
            if(is_raw AND NOT is_partial AND dma_packet_time IS NOT NULL, 0, NULL) AS no_transfers,
            if(lacks_transfers, NULL, coalesce(transfer_count, no_transfers)) AS dma_transfer_count,
            if(lacks_transfers, NULL, coalesce(transfer_bytes, no_transfers)) AS dma_transfer_total_bytes,
            if(lacks_transfers, NULL, coalesce(transfer_time, no_transfers)) AS dma_transfer_time,
            if(lacks_transfers, NULL, mean_bytes) AS dma_transfer_average_bytes,
            coalesce(collective_count, if(stated_collectives = 0, 0, NULL)) AS cc_op_count,
            coalesce(collective_time, if(stated_collectives = 0, 0, NULL)) AS cc_op_time,
            -- The compiler does not count the FLOPs of an NKI kernel: an export then says 0.
            coalesce(all_model_flops = 0, is_raw OR is_ours) AS lacks_model_flops,
            window_ns / 1e9 AS total_time,
            -- No activity means 0 only where rows of that kind were recorded.
            coalesce(tensor, tensor_engine_instruction_time * 0, idle) AS tensor_engine_active_time,
            coalesce(vector, vector_engine_instruction_time * 0, idle) AS vector_engine_active_time,
            coalesce(scalar, scalar_engine_instruction_time * 0, idle) AS scalar_engine_active_time,
            coalesce(gpsimd, gpsimd_engine_instruction_time * 0, idle) AS gpsimd_engine_active_time,
            coalesce(sync, sync_engine_instruction_time * 0, idle) AS sync_engine_active_time,
            coalesce(static, static_dma_packet_count * 0) AS static_dma_active_time,
            coalesce(software_dynamic, software_dynamic_dma_packet_count * 0)
                AS software_dynamic_dma_active_time,
            coalesce(hardware_dynamic, hardware_dynamic_dma_packet_count * 0)
                AS hardware_dynamic_dma_active_time,
            coalesce(all_dma, dma_packet_time * 0) AS dma_active_time,
            coalesce(cc_op, cc_op_time * 0) AS cc_op_active_time,
            if(lacks_collectives, NULL, coalesce(total, tensor_engine_active_time, dma_active_time)) AS total_active_time,
            hbm_read_bytes + hbm_write_bytes AS traffic,
            core_peak * cores * total_time AS possible_flops,
            coalesce(adjusted_hardware_flops, hardware_flops) AS all_flops,
            all_flops
                - if(adjusted_hardware_flops IS NULL, transpose_flops, adjusted_transpose_flops)
                AS useful_flops,
            _ratio(core_peak, bandwidth) AS peak_flops_bandwidth_ratio
        FROM _trace_window(windows)
        JOIN _hulls USING (trace_id)
        LEFT JOIN _instruction_figures(windows) USING (trace_id)
        LEFT JOIN _work_totals(windows, with_bytes) USING (trace_id)
        LEFT JOIN _decoding USING (trace_id)
        LEFT JOIN _packet_figures(windows) USING (trace_id)
        LEFT JOIN _active_figures(windows) USING (trace_id)
        LEFT JOIN _transfers USING (trace_id)
        LEFT JOIN _collectives USING (trace_id)
        LEFT JOIN _peaks USING (trace_id)
        LEFT JOIN _tensors USING (trace_id)
        LEFT JOIN _model USING (trace_id)
        LEFT JOIN _engine_traces USING (trace_id)
    )
    SELECT
        * EXCLUDE (
            window_ns, first_work_ts, last_work_ts, packet_count, packet_bytes, first_packet_ts,
            last_packet_ts, core_peak, cores, bandwidth, clock, idle, traffic, possible_flops,
            all_flops, useful_flops, no_transfers, lacks_model_flops, start_ts, window_start, window_end, is_all
        ),
        clip_ns(
            least(first_work_ts, first_packet_ts), greatest(last_work_ts, last_packet_ts),
            window_start, window_end
        ) / 1e9 AS total_exec_time,
        -- Whole cycles. Rounding first keeps 1199.9999999 from becoming 1199.
        floor(round(total_time * clock, 4))::BIGINT AS neuroncore_cycle_count,
        floor(round(dma_active_time * clock, 4))::BIGINT AS dma_active_cycles,
        _ratio(tensor_engine_active_time, total_time) AS tensor_engine_active_time_percent,
        _ratio(vector_engine_active_time, total_time) AS vector_engine_active_time_percent,
        _ratio(scalar_engine_active_time, total_time) AS scalar_engine_active_time_percent,
        _ratio(gpsimd_engine_active_time, total_time) AS gpsimd_engine_active_time_percent,
        _ratio(sync_engine_active_time, total_time) AS sync_engine_active_time_percent,
        _ratio(dma_active_time, total_time) AS dma_active_time_percent,
        _ratio(cc_op_active_time, total_time) AS cc_op_active_time_percent,
        _ratio(total_active_time, total_time) AS total_active_time_percent,
        _ratio(static_dma_packet_count, packet_count) AS static_dma_packet_percent,
        _ratio(software_dynamic_dma_packet_count, packet_count)
            AS software_dynamic_dma_packet_percent,
        _ratio(hardware_dynamic_dma_packet_count, packet_count)
            AS hardware_dynamic_dma_packet_percent,
        _ratio(static_dma_size, packet_bytes) AS static_dma_size_percent,
        _ratio(software_dynamic_dma_size, packet_bytes) AS software_dynamic_dma_size_percent,
        _ratio(hardware_dynamic_dma_size, packet_bytes) AS hardware_dynamic_dma_size_percent,
        1 - static_dma_packet_percent AS dynamic_dma_packet_percent,
        1 - static_dma_size_percent AS dynamic_dma_size_percent,
        _ratio(traffic, total_time * bandwidth) AS mbu_estimated_percent,
        _ratio(inputs_and_weights_size_bytes, total_time * bandwidth) AS mbu_min_read_util_percent,
        _ratio(hardware_flops - transpose_flops, traffic) AS mm_arithmetic_intensity,
        _ratio(all_flops, possible_flops) AS hfu_estimated_percent,
        _ratio(useful_flops, possible_flops) AS mfu_inst_estimated_percent,
        _ratio(model_flops, possible_flops) AS mfu_hlo_estimated_percent,
        -- Unlike the ratio that it prints, the vendor's limits use the peak of both cores.
        _roofline_limit(useful_flops, traffic, peak_flops_bandwidth_ratio * cores)
            AS mfu_inst_max_achievable_estimated_percent,
        _roofline_limit(model_flops, traffic, peak_flops_bandwidth_ratio * cores)
            AS mfu_hlo_max_achievable_estimated_percent,
        if(lacks_model_flops, mfu_inst_estimated_percent, mfu_hlo_estimated_percent)
            AS mfu_estimated_percent,
        if(
            lacks_model_flops,
            mfu_inst_max_achievable_estimated_percent,
            mfu_hlo_max_achievable_estimated_percent
        ) AS mfu_max_achievable_estimated_percent
    FROM _measured;

-- Rows for Summary, for traces that came without one. Figures that span engines and DMA need both.
CREATE OR REPLACE MACRO _summary(ids) AS TABLE
    WITH _traces AS (FROM _whole(ids)),
    _figures AS (
        SELECT *, tensor_engine_active_time + dma_active_time IS NOT NULL AS has_both
        FROM _summary_figures('_traces', with_bytes := false)
    )
    SELECT
        * EXCLUDE (time_basis, has_both) REPLACE (
            if(has_both, total_exec_time, NULL) AS total_exec_time,
            if(has_both, total_active_time, NULL) AS total_active_time,
            if(has_both, total_active_time_percent, NULL) AS total_active_time_percent
        ),
        true AS is_derived
    FROM _figures;
