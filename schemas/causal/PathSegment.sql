-- A stretch of the critical path of the execution in CausalNode. They follow each other without gaps, from the
-- execution's start to the kernel's end.
CREATE TABLE PathSegment (
    node BIGINT, -- The CausalNode whose time it is.
    start_ts BIGINT, -- [ns] When it began.
    end_ts BIGINT, -- [ns] When it ended.
    kind VARCHAR, -- `work`; `latency`, of issuing the node, of a semaphore, or of starting or completing a transfer; or `unknown`.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Always NULL.
);
