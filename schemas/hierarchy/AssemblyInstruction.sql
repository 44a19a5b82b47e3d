-- A machine instruction that a backend instruction expands to. Only simulated profiles have these.
-- @raw none: Only the compiler's simulations have it.
CREATE TABLE AssemblyInstruction (
    instruction_id BIGINT, -- The Instruction.id that it is part of.
    compiler_opcode VARCHAR, -- The opcode as compiled. The runtime replaces pseudo-opcodes, so it may differ from the one that ran.
    compiler_operands VARCHAR, -- The operands as compiled, before the runtime filled in addresses.
    compiler_pc BIGINT, -- Position in the engine's program as compiled.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
