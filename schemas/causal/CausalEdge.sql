-- A reason why one CausalNode follows another, as the hardware enforced it. Flow has the compiler's reasons.
CREATE TABLE CausalEdge (
    from_node BIGINT, -- The node that comes first.
    to_node BIGINT, -- The node that depends on it.
    kind VARCHAR, -- `engine` for an engine's order, `queue` for a DMA queue's, `dma_engine` for a DMA engine that queues share, `trigger`, or `semaphore`, which includes barriers.
    slack_ns BIGINT, -- [ns] How much sooner it let the second go on than that did. Of a transfer, the least over its packets.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Always NULL.
);
