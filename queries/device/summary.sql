-- What are the headline figures of each device trace?
--
-- They are recomputed from the rows, under the names and units of the vendor's summary: times are
-- seconds, and every `_percent` is a fraction of 1. A figure whose inputs were not recorded is
-- NULL. A trace that is only a summary shows its stored figures, unless a window is given.
--
-- @keywords overview, key metrics, top-level, high-level, stats, total time, kernel latency, how long did it
--     run, how long did the kernel take, total FLOPs
-- @window
-- @column trace: The trace's name.
-- @column basis: Where the figures and total_time come from, and whether they are lower bounds.
-- @column total_time: [s] The length of the trace, idle time included, or of its part of the
--     window.
-- @column total_exec_time: [s] From the first to the last DMA packet or instruction that is not
--     set-up.
-- @column total_active_time: [s] When any engine, DMA or collective was active.
-- @column total_active_time_percent: [fraction] That, over total_time.
-- @column neuroncore_cycle_count: [cycles] total_time on the base clock.
-- @column tensor_engine_active_time: [s] When Tensor worked on either core, waits left out.
-- @column tensor_engine_active_time_percent: [fraction] That, over total_time.
-- @column tensor_engine_instruction_time: [s] Summed durations, waits left out.
-- @column tensor_engine_instruction_count: [count] Instructions, waits included.
-- @column vector_engine_active_time: [s] When Vector worked on either core, waits left out.
-- @column vector_engine_active_time_percent: [fraction] That, over total_time.
-- @column vector_engine_instruction_time: [s] Summed durations, waits left out.
-- @column vector_engine_instruction_count: [count] Instructions, waits included.
-- @column scalar_engine_active_time: [s] When Scalar worked on either core, waits left out.
-- @column scalar_engine_active_time_percent: [fraction] That, over total_time.
-- @column scalar_engine_instruction_time: [s] Summed durations, waits left out.
-- @column scalar_engine_instruction_count: [count] Instructions, waits included.
-- @column gpsimd_engine_active_time: [s] When GpSimd worked on either core, waits left out.
-- @column gpsimd_engine_active_time_percent: [fraction] That, over total_time.
-- @column gpsimd_engine_instruction_time: [s] Summed durations, waits left out.
-- @column gpsimd_engine_instruction_count: [count] Instructions, waits included.
-- @column sync_engine_active_time: [s] When Sync worked on either core, waits left out.
-- @column sync_engine_active_time_percent: [fraction] That, over total_time.
-- @column sync_engine_instruction_time: [s] Summed durations, waits left out.
-- @column sync_engine_instruction_count: [count] Instructions, waits included.
-- @column matmul_instruction_count: [count] MATMUL instructions, transposes included.
-- @column activate_instruction_count: [count] ACTIVATE and ACTIVATE_QUANTIZE instructions.
-- @column activate_instruction_time: [s] Their summed durations.
-- @column model_flops: [FLOPs] The compiler's count, from the stored summary. 0 for NKI kernels.
-- @column hardware_flops: [FLOPs] All matmul work, padding and transposes included.
-- @column transpose_flops: [FLOPs] The part spent on transposes.
-- @column adjusted_hardware_flops: [FLOPs] hardware_flops weighted by data type, in BF16 terms.
-- @column adjusted_transpose_flops: [FLOPs] transpose_flops, weighted likewise.
-- @column flops_basis: Which FLOPs HFU and instruction MFU use: adjusted if the data types are known, else raw.
-- @column hfu_estimated_percent: [fraction] Hardware FLOPs over the peak of all physical cores.
-- @column mfu_estimated_percent: [fraction] The HLO variant, or the other where the compiler counted no FLOPs.
-- @column mfu_hlo_estimated_percent: [fraction] model_flops over the peak.
-- @column mfu_inst_estimated_percent: [fraction] Hardware FLOPs less transposes, over the peak.
-- @column mfu_max_achievable_estimated_percent: [fraction] The roofline's limit on MFU.
-- @column mfu_hlo_max_achievable_estimated_percent: [fraction] That limit for the HLO variant.
-- @column mfu_inst_max_achievable_estimated_percent: [fraction] That limit for the other variant.
-- @column mbu_estimated_percent: [fraction] HBM reads and writes over the bandwidth.
-- @column mbu_min_read_util_percent: [fraction] MBU if inputs and weights were only read once. It passes 1
--     if they are too large to have been read whole.
-- @column mm_arithmetic_intensity: [FLOPs/byte] Raw FLOPs less transposes, per byte of HBM traffic.
-- @column peak_flops_bandwidth_ratio: [FLOPs/byte] One physical core's peak over the HBM bandwidth,
--     as the vendor has it. The ridge of two paired cores is twice this.
-- @column hbm_read_bytes: [bytes] Read from HBM.
-- @column hbm_write_bytes: [bytes] Written to HBM.
-- @column sbuf_read_bytes: [bytes] Read from SBUF.
-- @column sbuf_write_bytes: [bytes] Written to SBUF.
-- @column psum_read_bytes: [bytes] Read from PSUM.
-- @column psum_write_bytes: [bytes] Written to PSUM.
-- @column psum_read_sbuf_write_bytes: [bytes] Moved from PSUM to SBUF.
-- @column spill_save_bytes: [bytes] Spilled from SBUF to HBM.
-- @column spill_reload_bytes: [bytes] Spilled data loaded again.
-- @column input_queue_bytes: [bytes] Moved on input queues.
-- @column output_queue_bytes: [bytes] Moved on output queues.
-- @column weight_queue_bytes: [bytes] Moved on weight queues.
-- @column psum_read_sbuf_write_count: [count] Instructions that move data from PSUM to SBUF.
-- @column weight_size_bytes: [bytes] The size of the weights.
-- @column inputs_and_weights_size_bytes: [bytes] The size of inputs and weights.
-- @column inputs_outputs_weights_size_bytes: [bytes] The size of inputs, outputs and weights.
-- @column dma_active_time: [s] When any packet of the kernel's DMA was in flight, of data or of code.
-- @column dma_active_time_percent: [fraction] That, over total_time.
-- @column dma_active_cycles: [cycles] dma_active_time on the base clock.
-- @column dma_packet_time: [s] Summed durations of packets.
-- @column dma_transfer_count: [count] Recorded transfers that started. In an export, dynamic DMA often has packets only.
-- @column dma_transfer_time: [s] Their summed durations.
-- @column dma_transfer_total_bytes: [bytes] What recorded transfers moved.
-- @column dma_transfer_average_bytes: [bytes] Their mean size.
-- @column static_dma_active_time: [s] When DMA described by the compiler was in flight.
-- @column static_dma_packet_count: [count] Its packets.
-- @column static_dma_packet_percent: [fraction] Their share of all packets.
-- @column static_dma_size: [bytes] What they moved.
-- @column static_dma_size_percent: [fraction] Their share of all packet bytes.
-- @column software_dynamic_dma_active_time: [s] When DMA described by GpSimd was in flight.
-- @column software_dynamic_dma_packet_count: [count] Its packets.
-- @column software_dynamic_dma_packet_percent: [fraction] Their share of all packets.
-- @column software_dynamic_dma_size: [bytes] What they moved.
-- @column software_dynamic_dma_size_percent: [fraction] Their share of all packet bytes.
-- @column hardware_dynamic_dma_active_time: [s] When DMA described by hardware was in flight.
-- @column hardware_dynamic_dma_packet_count: [count] Its packets.
-- @column hardware_dynamic_dma_packet_percent: [fraction] Their share of all packets.
-- @column hardware_dynamic_dma_size: [bytes] What they moved.
-- @column hardware_dynamic_dma_size_percent: [fraction] Their share of all packet bytes.
-- @column dynamic_dma_packet_percent: [fraction] The share of packets that are not static.
-- @column dynamic_dma_size_percent: [fraction] The share of packet bytes that are not static.
-- @column cc_op_count: [count] Collective operations, without barriers.
-- @column cc_op_time: [s] Their summed durations.
-- @column cc_op_active_time: [s] When any of them ran.
-- @column cc_op_active_time_percent: [fraction] That, over total_time.
-- @column kernel_time: [s] The part of the executions, within the window, from the kernel's first instruction to
--     its last. NULL where that is unknown.
-- @column runtime_time_percent: [fraction] The rest of their time, which is the runtime's set-up and wind-down.
-- @per_trace
-- @needs Instruction, DmaPacket, Summary
-- @if_empty Capture a device profile: set NEURON_RT_INSPECT_DEVICE_PROFILE=1 along with
--     NEURON_RT_INSPECT_ENABLE=1.
WITH windows AS (FROM _windows($window)),
recomputed AS (
    SELECT
        -- What spans engines and DMA is unknown if a filter took either away.
        figures.* REPLACE (
            if(is_lacking, NULL, total_exec_time) AS total_exec_time,
            if(is_lacking, NULL, total_active_time) AS total_active_time,
            if(is_lacking, NULL, total_active_time_percent) AS total_active_time_percent
        ),
        concat_ws(
            '; ',
            if(is_sampled, 'events are missing, so totals are lower bounds', NULL),
            'rows',
            if(trace_id IN (SELECT trace_id FROM IngestIssue WHERE code = 'estimated_hbm_bytes'), 'HBM bytes and MBU are estimates: no NEFF', NULL),
            'total_time from ' || CASE
                WHEN $region IS NOT NULL THEN 'the region' WHEN $kernel THEN 'the kernel alone' ELSE time_basis
            END,
            if(tensor_engine_active_time IS NULL, 'totals omit engines: no instructions', NULL),
            if(dma_active_time IS NULL, 'totals omit DMA: no packets', NULL)
        ) AS source
    FROM _summary_figures('windows', has_all_work := _is_all_kernels($window)) AS figures
    JOIN Trace USING (trace_id),
    LATERAL (SELECT is_filtered AND tensor_engine_active_time + dma_active_time IS NULL AS is_lacking)
),
-- A JSON export does not say when its one execution ran, so all its time counts.
kernels AS (
    SELECT
        trace_id, sum(clip_ns(kernel_start_ts, kernel_end_ts, window_start, window_end)) / 1e9 AS kernel_time,
        sum(clip_ns(execution_start_ts, execution_end_ts, window_start, window_end)) / 1e9 AS run_time
    FROM ExecutionInfo JOIN windows USING (trace_id) WHERE kernel_end_ts > kernel_start_ts
    GROUP BY trace_id
),
figures AS (
    FROM recomputed
    UNION ALL BY NAME
    SELECT *, 'stored summary' AS source
    FROM _own_summary() JOIN windows USING (trace_id) ANTI JOIN recomputed USING (trace_id)
    WHERE _is_whole(window_start, window_end)
)
SELECT
    name AS trace,
    coalesce(source, 'no timed rows') AS basis,
    total_time, total_exec_time, total_active_time, total_active_time_percent,
    neuroncore_cycle_count, tensor_engine_active_time, tensor_engine_active_time_percent,
    tensor_engine_instruction_time, tensor_engine_instruction_count, vector_engine_active_time,
    vector_engine_active_time_percent, vector_engine_instruction_time,
    vector_engine_instruction_count, scalar_engine_active_time, scalar_engine_active_time_percent,
    scalar_engine_instruction_time, scalar_engine_instruction_count, gpsimd_engine_active_time,
    gpsimd_engine_active_time_percent, gpsimd_engine_instruction_time,
    gpsimd_engine_instruction_count, sync_engine_active_time, sync_engine_active_time_percent,
    sync_engine_instruction_time, sync_engine_instruction_count, matmul_instruction_count,
    activate_instruction_count, activate_instruction_time, model_flops, hardware_flops,
    transpose_flops, adjusted_hardware_flops, adjusted_transpose_flops,
    CASE
        WHEN adjusted_hardware_flops IS NOT NULL THEN 'adjusted'
        WHEN hardware_flops IS NOT NULL THEN 'raw'
    END AS flops_basis,
    hfu_estimated_percent, mfu_estimated_percent, mfu_hlo_estimated_percent,
    mfu_inst_estimated_percent, mfu_max_achievable_estimated_percent,
    mfu_hlo_max_achievable_estimated_percent, mfu_inst_max_achievable_estimated_percent,
    mbu_estimated_percent, mbu_min_read_util_percent, mm_arithmetic_intensity,
    peak_flops_bandwidth_ratio, hbm_read_bytes, hbm_write_bytes, sbuf_read_bytes, sbuf_write_bytes,
    psum_read_bytes, psum_write_bytes, psum_read_sbuf_write_bytes, spill_save_bytes,
    spill_reload_bytes, input_queue_bytes, output_queue_bytes, weight_queue_bytes,
    psum_read_sbuf_write_count, weight_size_bytes, inputs_and_weights_size_bytes,
    inputs_outputs_weights_size_bytes, dma_active_time, dma_active_time_percent, dma_active_cycles,
    dma_packet_time, dma_transfer_count, dma_transfer_time, dma_transfer_total_bytes,
    dma_transfer_average_bytes, static_dma_active_time, static_dma_packet_count,
    static_dma_packet_percent, static_dma_size, static_dma_size_percent,
    software_dynamic_dma_active_time, software_dynamic_dma_packet_count,
    software_dynamic_dma_packet_percent, software_dynamic_dma_size,
    software_dynamic_dma_size_percent, hardware_dynamic_dma_active_time,
    hardware_dynamic_dma_packet_count, hardware_dynamic_dma_packet_percent,
    hardware_dynamic_dma_size, hardware_dynamic_dma_size_percent, dynamic_dma_packet_percent,
    dynamic_dma_size_percent, cc_op_count, cc_op_time, cc_op_active_time, cc_op_active_time_percent,
    kernel_time, 1 - _ratio(kernel_time, coalesce(run_time, total_time)) AS runtime_time_percent
FROM Trace SEMI JOIN windows USING (trace_id) LEFT JOIN figures USING (trace_id) LEFT JOIN kernels USING (trace_id)
ORDER BY trace
