-- A sample of the DMA backlog on one physical core. From a raw trace a transfer counts from its trigger to its last
-- packet. The vendor's exports never take dynamic transfers off again, so theirs only climb.
-- @raw NTFF: Arithmetic: it returns to 0. That of the exports does not, and differs.
CREATE TABLE PendingDma (
    "timestamp" BIGINT, -- [ns] When the sample was taken, on the trace's own clock.
    value INTEGER, -- [count] DMA operations queued and not yet finished.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
