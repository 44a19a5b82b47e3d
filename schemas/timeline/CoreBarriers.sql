-- A barrier at which one engine waited for its counterpart on the other physical core of a logical core.
-- @raw none: No export has it, so the rule for its rows is unknown.
CREATE TABLE CoreBarriers (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    duration_ns BIGINT, -- [ns] end_ts minus start_ts.
    engine_name VARCHAR, -- The engine that waited.
    id BIGINT, -- Identifier of the barrier.
    semaphore BIGINT, -- Number of the semaphore that it used.
    compiler_pc BIGINT, -- Position in the engine's program as compiled.
    compiler_opcode VARCHAR, -- The opcode as compiled. The runtime replaces pseudo-opcodes, so it may differ from the one that ran.
    compiler_operands VARCHAR, -- The operands as compiled, before the runtime filled in addresses.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    engine_instance_idx BIGINT -- Which engine of its kind, on a core that has several. NULL means 0.
);
