-- A matmul's FLOPs in BF16 terms. JSON exports lack them, but the operands name the data type.
CREATE OR REPLACE MACRO _adjusted_flops(adjusted, raw, operand_text) AS
    CASE
        WHEN adjusted IS NOT NULL OR raw IS NULL THEN adjusted
        WHEN contains(operand_text, 'perf_opt=') THEN NULL
        WHEN contains(operand_text, 'fp32_mode=LOW_HIGH') THEN 2 * raw
        WHEN regexp_matches(operand_text, 'fp32_mode=(LOW|HIGH) |src=(bfloat16|fp16|fp32r)@') THEN raw
    END;

-- Whether a packet carries data, and is not code or the 4-byte signal that ends a transfer.
CREATE OR REPLACE MACRO _is_payload(type_name, packet_bytes) AS
    type_name IS DISTINCT FROM 'instruction' AND packet_bytes > 4;

-- The transfers of data that start in a window.
CREATE OR REPLACE MACRO _data_transfers(windows) AS TABLE
    FROM DmaPacketAggregated JOIN query_table(windows) USING (trace_id)
    WHERE queue_type IS DISTINCT FROM 'instruction' AND in_window(start_ts, window_start, window_end);

-- A tensor's name as its author knows it, without the compiler's marks of kernel, copy and subgraph.
CREATE OR REPLACE MACRO _tensor_name(spelling) AS
    nullif(regexp_replace(spelling, '^inst_.*:|_SsaClone\d+|_sg\d+$', '', 'g'), 'unknown');

-- Each trace's hardware: from its Metadata, else from AWS's figures for its instance type.
CREATE OR REPLACE MACRO _hardware() AS TABLE
    WITH _published(family, core_peak, hbm_peak, dma_peak, cores) AS (
        VALUES
            ('inf2', 91.7504e12, 410e9, NULL, 1), ('trn1', 91.7504e12, 410e9, NULL, 1),
            ('trn2', 78.6432e12, 716e9, 435e9, NULL), ('trn3', 78.6432e12, 1178e9, 614e9, NULL)
    ),
    _told AS (
        SELECT
            trace_id, max(instance_type) AS instance_type, max(num_physical_cores) AS cores,
            max(2e9 * tensor_engine_num_rows * tensor_engine_num_cols * tensor_engine_clock_freq) AS core_peak,
            max(hbm_ddr_bandwidth) AS hbm_peak, max(dma_ddr_bandwidth) AS dma_peak
        FROM Metadata GROUP BY trace_id
    )
    SELECT
        trace_id, instance_type,
        coalesce(_told.cores, _published.cores) AS cores,
        coalesce(_told.core_peak, _published.core_peak) AS core_peak,
        coalesce(_told.hbm_peak, _published.hbm_peak) AS hbm_peak,
        coalesce(_told.dma_peak, _published.dma_peak) AS dma_peak,
        CASE WHEN _told.core_peak IS NOT NULL THEN 'profile' WHEN family IS NOT NULL THEN 'published' END AS constants
    FROM _told LEFT JOIN _published ON starts_with(instance_type, family);

-- For each device trace, its activity with its hardware and the work that started in the window.
CREATE OR REPLACE MACRO _work(from_ts, to_ts, execution) AS TABLE
    WITH _work_windows AS (FROM _windows(from_ts, to_ts, execution)),
    _instructions AS (
        SELECT
            *,
            in_window(start_ts, window_start, window_end) AS counted,
            _adjusted_flops(adjusted_flops, raw_flops, operands) AS weighted,
            coalesce(tensor_instruction_type = 'TRANSPOSE', flops_transpose > 0)::INTEGER AS is_transpose
        FROM Instruction JOIN _work_windows USING (trace_id)
    ),
    _done AS (
        SELECT
            trace_id,
            -- Without a matmul there are no FLOPs, whatever the export has.
            if(bool_or(opcode = 'MATMUL'), NULL, 0) AS none,
            coalesce(_decoded_total(raw_flops, counted, undecoded, 'flops'), none) AS raw_flops,
            coalesce(_decoded_total(raw_flops * is_transpose, counted, undecoded, 'flops'), none) AS raw_transpose_flops,
            bool_or(counted AND (weighted IS NULL AND raw_flops > 0 OR contains(undecoded, 'flops'))) AS unweighted,
            if(unweighted, NULL, coalesce(_total(weighted, counted), none)) AS adjusted_flops,
            if(unweighted, NULL, coalesce(_total(weighted * is_transpose, counted), none)) AS adjusted_transpose_flops,
            _decoded_total(coalesce(hbm_read_bytes, hbm_write_bytes * 0), counted, undecoded, 'hbm') AS hbm_read_bytes,
            _decoded_total(coalesce(hbm_write_bytes, hbm_read_bytes * 0), counted, undecoded, 'hbm') AS hbm_write_bytes,
            _decoded_total(sbuf_read_bytes, counted, undecoded, 'sbuf') AS sbuf_read_bytes,
            _decoded_total(sbuf_write_bytes, counted, undecoded, 'sbuf') AS sbuf_write_bytes,
            _decoded_total(spill_save_bytes, counted, undecoded, 'hbm') AS spill_save_bytes,
            _decoded_total(spill_reload_bytes, counted, undecoded, 'hbm') AS spill_reload_bytes
        FROM _instructions GROUP BY trace_id
    ),
    _summaries AS (
        FROM _own_summary() JOIN _work_windows USING (trace_id) WHERE _is_whole(window_start, window_end)
    ),
    _amounts AS (
        SELECT
            * EXCLUDE (none, unweighted, no_spills) REPLACE (
                coalesce(spill_save_bytes, no_spills) AS spill_save_bytes,
                coalesce(spill_reload_bytes, no_spills) AS spill_reload_bytes
            )
        -- A raw trace classes every transfer that it can size, but an export may lack the figures.
        FROM (
            SELECT _done.*, if(format = 'ntff', 0 * hbm_read_bytes, NULL) AS no_spills
            FROM _done JOIN Trace USING (trace_id)
        )
        UNION ALL BY NAME
        SELECT
            trace_id, hardware_flops AS raw_flops, transpose_flops AS raw_transpose_flops,
            adjusted_hardware_flops AS adjusted_flops, adjusted_transpose_flops,
            hbm_read_bytes, hbm_write_bytes, sbuf_read_bytes, sbuf_write_bytes,
            spill_save_bytes, spill_reload_bytes,
            hfu_estimated_percent AS stated_hfu, mfu_inst_estimated_percent AS stated_mfu,
            mfu_hlo_estimated_percent AS stated_model_mfu
        FROM _summaries ANTI JOIN _done USING (trace_id)
    ),
    _by_core AS (
        SELECT
            trace_id,
            _total(transfer_bytes, _is_payload(queue_type, transfer_bytes) AND in_window(start_ts, window_start, window_end))
                AS moved
        FROM DmaPacket JOIN _work_windows USING (trace_id) GROUP BY trace_id, pcore_idx
    ),
    _packets AS (
        SELECT trace_id, sum(moved)::BIGINT AS packet_bytes, _ratio(sum(moved), max(moved)) AS dma_cores
        FROM _by_core GROUP BY trace_id
    ),
    _transfers AS (
        SELECT trace_id, count(*) AS transfers, sum(transfer_bytes)::BIGINT AS transfer_bytes
        FROM _data_transfers('_work_windows') GROUP BY trace_id
        UNION ALL
        SELECT trace_id, dma_transfer_count, dma_transfer_total_bytes
        FROM _summaries ANTI JOIN DmaPacketAggregated USING (trace_id)
    ),
    _totals AS (
        SELECT
            trace_id, nullif(max(model_flops), 0) AS model_flops,
            max(static_dma_size + software_dynamic_dma_size + hardware_dynamic_dma_size) AS stated_bytes
        FROM _summaries GROUP BY trace_id
    ),
    -- With several models, the sizes do not say what one execution needs.
    _sizes AS (
        SELECT trace_id, max(inputs_and_weights_size_bytes) AS inputs, max(inputs_outputs_weights_size_bytes) AS tensors
        FROM Summary
        ANTI JOIN (SELECT trace_id FROM ExecutionInfo GROUP BY ALL HAVING count(DISTINCT neff_name) > 1) USING (trace_id)
        GROUP BY trace_id
    )
    SELECT
        * EXCLUDE (packet_bytes, stated_bytes, inputs, tensors, model_flops),
        coalesce(packet_bytes, stated_bytes) AS payload_bytes,
        if(coalesce(executions, 1) = 1, model_flops, NULL) AS model_flops,
        if(is_whole, nullif(inputs, 0) * coalesce(executions, 1), NULL) AS input_bytes,
        if(is_whole, nullif(tensors, 0) * coalesce(executions, 1), NULL) AS necessary_bytes,
        core_peak * cores AS peak_flops,
        if(cores = 2, hbm_peak, if(cores = 1, dma_peak, NULL)) AS peak_bandwidth
    FROM _activity(from_ts, to_ts, execution)
    LEFT JOIN _amounts USING (trace_id)
    LEFT JOIN _packets USING (trace_id)
    LEFT JOIN _transfers USING (trace_id)
    LEFT JOIN _totals USING (trace_id)
    LEFT JOIN _sizes USING (trace_id)
    LEFT JOIN _hardware() USING (trace_id);
