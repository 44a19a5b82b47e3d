-- The headline figures of one device trace, as the vendor's tool gave them, or computed from the rows where it gave
-- none. Times here are in seconds, and every column named percent is a fraction of 1. Active times are unions over both
-- physical cores. The saved query `summary` recomputes the figures from the rows.
-- @raw NTFF: 15 exports and two summaries in text, figure by figure.
CREATE TABLE Summary (
    total_time DOUBLE, -- [s] From the hardware's start to its stop, with idle time and any gaps between executions.
    neuroncore_cycle_count BIGINT, -- [cycles] total_time at the base clock.
    model_flops BIGINT, -- [FLOPs] Matmul work by the compiler's HLO statistics; a multiply-add is 2. It is 0 for NKI kernels.
    hardware_flops BIGINT, -- [FLOPs] All that the Tensor engine computed, padding and transposes included.
    transpose_flops BIGINT, -- [FLOPs] The part of hardware_flops spent on transposes.
    adjusted_hardware_flops BIGINT, -- [FLOPs] hardware_flops weighted by data type, as the BF16 work that would take as long.
    adjusted_transpose_flops BIGINT, -- [FLOPs] transpose_flops, weighted in the same way.
    mm_arithmetic_intensity DOUBLE, -- [FLOPs/byte] hardware_flops without transposes, over HBM bytes read and written.
    peak_flops_bandwidth_ratio DOUBLE, -- [FLOPs/byte] The roofline's ridge: peak FLOPs over HBM bandwidth. Tools 2.28 use one core's peak under LNC2, half the true ridge.
    trace_count BIGINT, -- [count] Records in the raw trace, as the vendor counts them.
    event_count BIGINT, -- [count] Event and semaphore notifications in the raw trace.
    total_row_count BIGINT, -- [count] Rows that the vendor's exporter wrote.
    dma_active_cycles BIGINT, -- [cycles] dma_active_time at the base clock.
    dma_active_time DOUBLE, -- [s] Time in which at least one DMA packet was moving, of data or of code.
    dma_active_time_percent DOUBLE, -- [fraction] dma_active_time over total_time.
    static_dma_active_time DOUBLE, -- [s] Time in which a packet set up by the compiler was moving.
    dynamic_dma_active_time_percent DOUBLE, -- [fraction] Active time of dynamic DMA, over dma_active_time in tools 2.27 and 2.28 and over total_time in 2.32.
    static_dma_active_time_percent DOUBLE, -- [fraction] static_dma_active_time, over dma_active_time in tools 2.27 and 2.28 and over total_time in 2.32.
    dma_transfer_average_bytes DOUBLE, -- [bytes] Mean size of a transfer (not of a packet). The vendor writes 0 when it recorded no transfers.
    dma_packet_time DOUBLE, -- [s] Sum of packet durations; overlaps count more than once.
    dma_transfer_time DOUBLE, -- [s] Sum of transfer durations; overlaps count more than once.
    dma_transfer_count BIGINT, -- [count] Transfers. An export may lack dynamic ones unless DGE notifications were on.
    dma_transfer_total_bytes BIGINT, -- [bytes] Moved by those transfers.
    dma_queue_count BIGINT, -- [count] DMA queues, as the vendor counts them.
    inputs_and_weights_size_bytes BIGINT, -- [bytes] Declared size of the input and weight tensors.
    inputs_outputs_weights_size_bytes BIGINT, -- [bytes] Declared size of the input, output and weight tensors.
    weight_size_bytes BIGINT, -- [bytes] Declared size of the weight tensors.
    static_dma_packet_count BIGINT, -- [count] Packets set up by the compiler.
    static_dma_size BIGINT, -- [bytes] Moved by packets set up by the compiler.
    dynamic_dma_packet_percent DOUBLE, -- [fraction] Share of packets that were dynamic, by software or hardware.
    static_dma_packet_percent DOUBLE, -- [fraction] static_dma_packet_count over all packets.
    dynamic_dma_size_percent DOUBLE, -- [fraction] Share of packet bytes that were dynamic, by software or hardware.
    static_dma_size_percent DOUBLE, -- [fraction] static_dma_size over the bytes of all packets.
    mbu_estimated_percent DOUBLE, -- [fraction] HBM bytes read and written, over what peak bandwidth could move in total_time.
    mbu_min_read_util_percent DOUBLE, -- [fraction] The same if inputs and weights were read once and nothing else moved. It can pass 1 when tensors are only partly read.
    hbm_write_bytes BIGINT, -- [bytes] Written to HBM.
    hbm_read_bytes BIGINT, -- [bytes] Read from HBM.
    sbuf_write_bytes BIGINT, -- [bytes] Written to SBUF, summed over Instruction, where compute instructions count one partition only.
    sbuf_read_bytes BIGINT, -- [bytes] Read from SBUF, summed over Instruction, where compute instructions count one partition only.
    spill_save_bytes BIGINT, -- [bytes] Moved out to HBM to make room in SBUF.
    spill_reload_bytes BIGINT, -- [bytes] Spilled data brought back to SBUF; each reload counts.
    psum_write_bytes BIGINT, -- [bytes] Written to PSUM. Tools 2.28 count one partition only, not all 128.
    psum_read_bytes BIGINT, -- [bytes] Read from PSUM. Tools 2.28 count one partition only, not all 128.
    psum_read_sbuf_write_count BIGINT, -- [count] Instructions that moved data from PSUM to SBUF.
    psum_read_sbuf_write_bytes BIGINT, -- [bytes] Moved from PSUM to SBUF. Tools 2.28 count one partition only, not all 128.
    input_queue_bytes BIGINT, -- [bytes] Moved by DMA queues of type input.
    output_queue_bytes BIGINT, -- [bytes] Moved by DMA queues of type output.
    weight_queue_bytes BIGINT, -- [bytes] Moved by DMA queues that carry weights and data.
    software_dynamic_dma_active_time DOUBLE, -- [s] Time in which a packet set up by GpSimd at run time was moving.
    software_dynamic_dma_active_time_percent DOUBLE, -- [fraction] software_dynamic_dma_active_time, over dma_active_time in tools 2.27 and 2.28 and over total_time in 2.32.
    software_dynamic_dma_packet_count BIGINT, -- [count] Packets set up by GpSimd at run time.
    software_dynamic_dma_size BIGINT, -- [bytes] Moved by packets set up by GpSimd at run time.
    software_dynamic_dma_packet_percent DOUBLE, -- [fraction] software_dynamic_dma_packet_count over all packets.
    software_dynamic_dma_size_percent DOUBLE, -- [fraction] software_dynamic_dma_size over the bytes of all packets.
    hardware_dynamic_dma_active_time DOUBLE, -- [s] Time in which a packet set up by hardware at run time was moving.
    hardware_dynamic_dma_active_time_percent DOUBLE, -- [fraction] hardware_dynamic_dma_active_time, over dma_active_time in tools 2.27 and 2.28 and over total_time in 2.32.
    hardware_dynamic_dma_packet_count BIGINT, -- [count] Packets set up by hardware at run time.
    hardware_dynamic_dma_size BIGINT, -- [bytes] Moved by packets set up by hardware at run time.
    hardware_dynamic_dma_packet_percent DOUBLE, -- [fraction] hardware_dynamic_dma_packet_count over all packets.
    hardware_dynamic_dma_size_percent DOUBLE, -- [fraction] hardware_dynamic_dma_size over the bytes of all packets.
    tensor_engine_instruction_time DOUBLE, -- [s] Sum of Tensor instruction durations, without semaphore waits. Overlaps add up, so it can pass total_time.
    tensor_engine_active_time DOUBLE, -- [s] Time in which a Tensor engine was working, without semaphore waits.
    tensor_engine_active_time_percent DOUBLE, -- [fraction] tensor_engine_active_time over total_time.
    tensor_engine_instruction_count BIGINT, -- [count] Tensor instructions, semaphore waits included.
    matmul_instruction_count BIGINT, -- [count] MATMUL instructions.
    mfu_estimated_percent DOUBLE, -- [fraction] Useful share of peak FLOPs: the hlo variant where HLO statistics exist, else the inst variant (0 in old tools).
    mfu_max_achievable_estimated_percent DOUBLE, -- [fraction] The most that mfu_estimated_percent could be, given the HBM traffic.
    mfu_hlo_estimated_percent DOUBLE, -- [fraction] model_flops over what the Tensor engines could do in total_time.
    mfu_hlo_max_achievable_estimated_percent DOUBLE, -- [fraction] The most that mfu_hlo_estimated_percent could be, given the HBM traffic.
    mfu_inst_estimated_percent DOUBLE, -- [fraction] The same FLOPs as in hfu_estimated_percent without transposes, over what the Tensor engines could do in total_time.
    mfu_inst_max_achievable_estimated_percent DOUBLE, -- [fraction] The most that mfu_inst_estimated_percent could be, given the HBM traffic.
    hfu_estimated_percent DOUBLE, -- [fraction] adjusted_hardware_flops, or hardware_flops where that is NULL, over what the Tensor engines could do in total_time.
    vector_engine_instruction_time DOUBLE, -- [s] Sum of Vector instruction durations, without semaphore waits. Overlaps add up, so it can pass total_time.
    vector_engine_active_time DOUBLE, -- [s] Time in which a Vector engine was working, without semaphore waits.
    vector_engine_active_time_percent DOUBLE, -- [fraction] vector_engine_active_time over total_time.
    vector_engine_instruction_count BIGINT, -- [count] Vector instructions, semaphore waits included.
    scalar_engine_instruction_time DOUBLE, -- [s] Sum of Scalar instruction durations, without semaphore waits. Overlaps add up, so it can pass total_time.
    scalar_engine_active_time DOUBLE, -- [s] Time in which a Scalar engine was working, without semaphore waits.
    scalar_engine_active_time_percent DOUBLE, -- [fraction] scalar_engine_active_time over total_time.
    scalar_engine_instruction_count BIGINT, -- [count] Scalar instructions, semaphore waits included.
    activate_instruction_time DOUBLE, -- [s] Sum of the durations of ACTIVATE and ACTIVATE_QUANTIZE instructions.
    activate_instruction_count BIGINT, -- [count] ACTIVATE and ACTIVATE_QUANTIZE instructions.
    sync_engine_instruction_time DOUBLE, -- [s] Sum of Sync instruction durations, without semaphore waits. Overlaps add up, so it can pass total_time.
    sync_engine_active_time DOUBLE, -- [s] Time in which a Sync engine was working, without semaphore waits.
    sync_engine_active_time_percent DOUBLE, -- [fraction] sync_engine_active_time over total_time.
    sync_engine_instruction_count BIGINT, -- [count] Sync instructions, semaphore waits included.
    gpsimd_engine_instruction_time DOUBLE, -- [s] Sum of GpSimd instruction durations, without semaphore waits. Overlaps add up, so it can pass total_time.
    gpsimd_engine_active_time DOUBLE, -- [s] Time in which a GpSimd engine was working, without semaphore waits.
    gpsimd_engine_active_time_percent DOUBLE, -- [fraction] gpsimd_engine_active_time over total_time.
    gpsimd_engine_instruction_count BIGINT, -- [count] GpSimd instructions, semaphore waits included.
    cc_op_time DOUBLE, -- [s] Sum of the durations of collectives.
    cc_op_active_time DOUBLE, -- [s] Time in which at least one collective was in flight.
    cc_op_active_time_percent DOUBLE, -- [fraction] cc_op_active_time over total_time.
    cc_op_count BIGINT, -- [count] Collective operations.
    cc_cores_instruction_time DOUBLE, -- [s] Sum of instruction durations on the collective cores.
    cc_cores_instruction_active_time DOUBLE, -- [s] Time in which at least one collective core was working.
    cc_cores_instruction_active_time_percent DOUBLE, -- [fraction] cc_cores_instruction_active_time over total_time.
    cc_cores_instruction_count BIGINT, -- [count] Instructions run by the collective cores.
    total_exec_time DOUBLE, -- [s] From the first DMA packet or working instruction to the last, leaving out set-up and tear-down opcodes.
    total_active_time DOUBLE, -- [s] Time in which any engine, DMA or collective was active.
    total_active_time_percent DOUBLE, -- [fraction] total_active_time over total_time.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    is_derived BOOLEAN, -- True if computed from the stored rows, false if added up in picoseconds from a raw trace, and NULL if it came with an export.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    host_device_dma_packet_count BIGINT, -- [count] Packets between the host and the device. Only from exports.
    host_device_dma_transfer_bytes BIGINT, -- [bytes] Moved by those packets.
    host_device_dma_active_time DOUBLE, -- [s] Time in which at least one of them was moving.
    host_device_dma_bandwidth DOUBLE, -- [bytes/s] The rate at which they moved data.
    estimated_hbm_bytes BIGINT -- [bytes] The part of the HBM bytes that is estimated for want of a NEFF. Above 0, MBU and arithmetic intensity are estimates too. Only from raw traces.
);
