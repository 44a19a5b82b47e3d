-- An operand that an instruction of the program reads or writes, for compute instructions and dynamic DMA. There is one
-- set of rows for each instruction, however often it ran: join Instruction on trace_id and static_id. An instruction
-- whose layout is not known has no rows.
CREATE TABLE InstructionAccess (
    static_id BIGINT, -- The instruction of the program; see Instruction.
    direction VARCHAR, -- `read` or `write`.
    operand VARCHAR, -- Its role: `src`, `src0`, `src1`, `pred` or `dst`, or for a pointer `bias`, `scale`, `imm`, `imm0` or `imm1`.
    is_pointer BOOLEAN, -- True for a scalar that is read from memory, one element in each partition.
    memory VARCHAR, -- `sbuf`, `psum` or `hbm`. NULL if a register holds the address.
    start_address BIGINT, -- [bytes] The lowest byte touched: within a partition for SBUF and PSUM, physical for HBM. NULL if the instruction does not tell.
    end_address BIGINT, -- [bytes] The highest byte touched, inclusive. A strided operand skips bytes between the two.
    partition_start INTEGER, -- The lowest partition touched. NULL for HBM.
    partition_end INTEGER, -- The highest partition touched, inclusive.
    dtype VARCHAR, -- Data type of its elements, such as `bf16`. Of a DMA, only where it casts.
    has_negative_step BOOLEAN, -- True if it is walked backwards in some dimension, as LDWEIGHTS does.
    elements BIGINT, -- [count] Its elements in each partition. NULL for DMA.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
