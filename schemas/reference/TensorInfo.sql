-- An input, output or weight tensor of the compiled graph. Under LNC2 one tensor may be listed more than once, so check
-- before summing sizes.
-- @raw NEFF: Five exports, row by row for the tensors that the program uses.
CREATE TABLE TensorInfo (
    variable_name VARCHAR, -- The tensor's name, as in the variable column of the DMA tables.
    type VARCHAR, -- `IN`, `OUT` or `WEIGHT`.
    format VARCHAR, -- Order of its dimensions, one letter each, such as `NC`.
    shape VARCHAR, -- Its dimensions, as text such as `[128 512]`.
    size BIGINT, -- [bytes] Size of the whole tensor.
    node BIGINT, -- The NEFF node that declares it.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    load_to_sbuf_avg_size_bytes BIGINT, -- [bytes] Mean size of the transfers that loaded it into SBUF. The vendor's exports lack the load_to_sbuf columns for NKI kernels.
    load_to_sbuf_total_size_bytes BIGINT, -- [bytes] Total of those transfers.
    load_to_sbuf_dma_count BIGINT, -- [count] Those transfers.
    load_to_sbuf_repeat_factor DOUBLE, -- [ratio] How many times over it was loaded; above 1 means reloads.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    kernel_param_name VARCHAR -- The parameter of the NKI kernel that the tensor is passed as, where known.
);
