-- One run of an instruction on an engine. Instructions overlap, even on one engine, and EVENT_SEMAPHORE rows are waits,
-- so a sum of durations is not busy time: use ActiveTime. Under LNC2 every engine appears twice, told apart by
-- pcore_idx. Rows with sub_row 1 repeat part of another's time.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE Instruction (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    engine VARCHAR, -- `Tensor`, `Vector`, `Scalar`, `GpSimd` or `Sync`. ActiveTime has these in lower case.
    timeline_track VARCHAR, -- The row on which the vendor's viewer draws it. `TensorMatrix` is a row of the Tensor engine, not another engine.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    opcode VARCHAR, -- The operation that ran, such as `MATMUL`.
    operands VARCHAR, -- Addresses, shapes and semaphore conditions, as text.
    compiler_opcode VARCHAR, -- The opcode as compiled. The runtime replaces pseudo-opcodes, so it may differ from the one that ran.
    compiler_operands VARCHAR, -- The operands as compiled, before the runtime filled in addresses.
    id BIGINT, -- Identifier of this run of the instruction, which Flow points to.
    pc BIGINT, -- Position in the engine's program as it ran.
    compiler_pc BIGINT, -- Position in the engine's program as compiled.
    penguin_id VARCHAR, -- The tensorizer operation that it came from, with its subgraph, such as `sg0000:48`.
    raw_penguin_id BIGINT, -- Number of the tensorizer (Penguin) operation.
    bir_id VARCHAR, -- The backend instruction that it came from, with its subgraph.
    raw_bir_id BIGINT, -- Number of the backend (BIR) instruction.
    bir_instruction_name VARCHAR, -- The compiler's name for that backend instruction.
    kernel_instruction_name VARCHAR, -- Key shared by Instruction and KernelInstructions: the BIR name, a colon and the tensorizer id.
    crc_in BIGINT, -- 16-bit checksum of the data read.
    crc_out BIGINT, -- 16-bit checksum of the data written.
    evt_wait_time_ns BIGINT, -- [ns] How long it was ready but held by a semaphore. Engines wait in parallel, so the sum is not time lost.
    hlo_attrs VARCHAR, -- Debug attributes of the HLO operation, as text.
    hlo_name VARCHAR, -- Name of the HLO operation, such as `dot.7`.
    raw_hlo_id BIGINT, -- Number of the HLO operation.
    raw_framework_id BIGINT, -- Number of the framework operation.
    layer VARCHAR, -- Its place in the model. Without debug information it is NULL or `Unknown`.
    stack_frame_ids VARCHAR, -- Its StackFrame ids, as bracketed text; fusion can give several.
    nki_source_location VARCHAR, -- File and line of the NKI code that produced it.
    bir_debug_info_source_location VARCHAR, -- File and line by the compiler's debug information, which need not be NKI code.
    dma_trigger_start_ts BIGINT, -- [ns] When the DMA that it set off began.
    dma_trigger_end_ts BIGINT, -- [ns] A later time of the DMA that it set off, from older exports only. Whether this is its end or its last start is unconfirmed.
    dma_wait_time_ns BIGINT, -- [ns] From its own end to the start of the DMA that it set off.
    instruction_chain VARCHAR, -- The compiled instructions that run as one unit with it, one a line.
    hbm_read_bytes BIGINT, -- [bytes] Read from HBM by the DMA that it set off; the DMA tables hold the same bytes.
    hbm_write_bytes BIGINT, -- [bytes] Written to HBM by the DMA that it set off; the DMA tables hold the same bytes.
    sbuf_read_bytes BIGINT, -- [bytes] Read from SBUF. For compute instructions, raw traces and tools 2.28 count one partition only; tools 2.32 count all.
    sbuf_write_bytes BIGINT, -- [bytes] Written to SBUF. For compute instructions, raw traces and tools 2.28 count one partition only; tools 2.32 count all.
    spill_save_bytes BIGINT, -- [bytes] Moved out to HBM to make room in SBUF.
    spill_reload_bytes BIGINT, -- [bytes] Spilled data brought back to SBUF; each reload counts.
    psum_read_bytes BIGINT, -- [bytes] Read from PSUM. Tools 2.28 count one partition only, not all 128.
    psum_write_bytes BIGINT, -- [bytes] Written to PSUM. Tools 2.28 count one partition only, not all 128.
    psum_read_sbuf_write_bytes BIGINT, -- [bytes] Moved from PSUM to SBUF. Tools 2.28 count one partition only, not all 128.
    input_queue_bytes BIGINT, -- [bytes] Moved by DMA queues of type input.
    output_queue_bytes BIGINT, -- [bytes] Moved by DMA queues of type output.
    weight_queue_bytes BIGINT, -- [bytes] Moved by DMA queues that carry weights and data.
    performance_mode VARCHAR, -- `2x` or `4x` when a Vector or Scalar instruction ran in a faster mode.
    tensor_instruction_type VARCHAR, -- `REGULAR`, or `TRANSPOSE` for a matmul that only rearranges data.
    tensor_elements BIGINT, -- [count] Multiply-adds of a matmul. The vendor is retiring it; use raw_flops.
    raw_flops BIGINT, -- [FLOPs] Work done, a multiply-add counting 2. From raw traces and JSON exports it is 2 x tensor_elements, not halved for the two passes of FP32 as tools 2.32 do.
    adjusted_flops BIGINT, -- [FLOPs] raw_flops weighted by data type, as the BF16 work that would take as long. Where an export lacks it, it is worked out from the operands.
    tensor_elements_transpose BIGINT, -- [count] The part of tensor_elements that is a transpose.
    flops_transpose BIGINT, -- [FLOPs] The part of raw_flops that is a transpose.
    adjusted_flops_transpose BIGINT, -- [FLOPs] The part of adjusted_flops that is a transpose. NULL from JSON exports.
    scalar_activation_fn VARCHAR, -- The function that the Scalar engine applied, such as `EXP`.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    undecoded VARCHAR, -- Which of this row's figures a raw trace did not give, of `flops`, `hbm`, `sbuf`, `psum` and `spill`. Either of `hbm` and `spill` stands for the spill and queue bytes. A sum over such a row would be too small.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    execution_index INTEGER, -- The execution that it belongs to; see ExecutionInfo.
    sub_row BIGINT, -- 1 for a phase of an indirect DMA that the exporter draws under its instruction. It is no instruction, so leave it out of counts and sums. NULL means 0.
    engine_instance_idx BIGINT, -- Which engine of its kind, on a core that has several. NULL means 0.
    cci_slot BIGINT, -- Tells apart the rows that share one compiler_pc, where the export numbers them.
    dma_last_trigger_start_ts BIGINT, -- [ns] When the last DMA that it set off began. It is not an end.
    src1_dtype VARCHAR, -- Data type of the first input, such as `bf16`; of a matmul, the stationary one.
    src2_dtype VARCHAR, -- Data type of the second input; of a matmul, the moving one.
    dst_dtype VARCHAR, -- Data type of the output.
    execution_unit VARCHAR, -- `sequencer` for flow control, synchronisation and registers, `compute` for work on tensors. NULL where it could be either, as for DMA.
    symbolic_operands VARCHAR, -- The operands with each address named by its buffer. Only from exports that have it.
    nki_call_site_id BIGINT, -- The call of an NKI kernel that it belongs to; see NkiKernelCallSites.
    sbuf_read_partition_start INTEGER, -- The lowest partition of SBUF that it reads. These columns leave out pointers and DMA, which are in InstructionAccess.
    sbuf_read_partition_end INTEGER, -- The highest partition of SBUF that it reads, inclusive.
    sbuf_write_partition_start INTEGER, -- The lowest partition of SBUF that it writes.
    sbuf_write_partition_end INTEGER, -- The highest partition of SBUF that it writes, inclusive.
    psum_read_partition_start INTEGER, -- The lowest partition of PSUM that it reads.
    psum_read_partition_end INTEGER, -- The highest partition of PSUM that it reads, inclusive.
    psum_write_partition_start INTEGER, -- The lowest partition of PSUM that it writes.
    psum_write_partition_end INTEGER, -- The highest partition of PSUM that it writes, inclusive.
    psum_read_banks BIGINT[], -- The PSUM banks from the lowest to the highest address of each operand that it reads, ascending. Empty if it has none that could be decoded.
    psum_write_banks BIGINT[], -- The PSUM banks from the lowest to the highest address of each operand that it writes, ascending. Empty if it has none that could be decoded.
    partition_dimension BIGINT, -- [count] Partitions that it works on; of MATMUL and LDWEIGHTS, the rows of the array in use.
    free_dimension BIGINT, -- [count] Elements in each partition of the output; of MATMUL and LDWEIGHTS, of the input.
    static_id BIGINT, -- The instruction of the program that this is a run of, within its trace: the key of InstructionSemaphore and InstructionAccess. In exports, instructions with the same text share one.
    is_runtime BOOLEAN, -- True if the runtime inserted it around or into the compiler's program. NULL if the capture does not tell.
    is_hbm_estimated BOOLEAN -- True where the HBM bytes are those of the packets of a static transfer, as the NEFF was missing, and their direction is inferred from its queue. Otherwise NULL.
);
