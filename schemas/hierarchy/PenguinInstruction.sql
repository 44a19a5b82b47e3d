-- A tensorizer (Penguin) operation, with totals over the machine instructions made from it. Every level of the
-- hierarchy (framework, HLO, Penguin, BIR) covers the same work, so sum one level only.
-- @raw NEFF: No export has it. Its HBM bytes add up to those of five exports.
CREATE TABLE PenguinInstruction (
    id BIGINT, -- Identifier of the row.
    raw_bir_id BIGINT, -- Number of the backend (BIR) instruction.
    raw_penguin_id BIGINT, -- Number of the tensorizer (Penguin) operation.
    raw_hlo_id BIGINT, -- Number of the HLO operation.
    raw_framework_id BIGINT, -- Number of the framework operation.
    penguin_name VARCHAR, -- The tensorizer's name for it.
    modular_flow_invocation_idx BIGINT, -- Which call of a reused compiled function this is, from 0.
    start_ts BIGINT, -- [ns] When its first instruction began.
    end_ts BIGINT, -- [ns] When its last instruction ended. Other work may lie between the two; time_intervals has the time spent.
    time_intervals VARCHAR, -- The merged periods in which its instructions ran, as text: `[[start, end], ...]`, in ns.
    element_count_per_interval BIGINT[], -- [count] Elements processed in each of time_intervals.
    transpose_element_count_per_interval BIGINT[], -- [count] Elements transposed in each of time_intervals.
    hbm_transfer_size_per_interval BIGINT[], -- [bytes] HBM traffic in each of time_intervals.
    hbm_read_bytes BIGINT, -- [bytes] Read from HBM.
    hbm_write_bytes BIGINT, -- [bytes] Written to HBM.
    sbuf_read_bytes BIGINT, -- [bytes] Read from SBUF.
    sbuf_write_bytes BIGINT, -- [bytes] Written to SBUF.
    load_weight_bytes BIGINT, -- [bytes] Fed to the Tensor engine by LDWEIGHTS.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
