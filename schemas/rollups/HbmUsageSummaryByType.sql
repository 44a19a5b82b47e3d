-- The HBM that one core held for one purpose. The row whose usage_type is `Total` repeats the others, so leave it out
-- of sums.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE HbmUsageSummaryByType (
    neuron_device_idx BIGINT, -- The chip's number on its host.
    neuroncore_idx BIGINT, -- The core's number on its chip.
    usage_type VARCHAR, -- What the memory was for.
    usage_bytes BIGINT, -- [bytes] Memory held.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
