-- A period in which one DMA queue had at least one packet in flight: its packets, merged at ingest. Queues overlap, so
-- their rows do not add up. It is empty for Parquet that is queried in place.
CREATE TABLE DmaActiveTime (
    start_ts BIGINT, -- [ns] When it began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When it ended, on the trace's own clock.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    queue_idx BIGINT, -- Number of the queue, as in DmaPacket.
    queue_type VARCHAR, -- The kind of queue, as in DmaPacket.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Always NULL, as the rows are derived.
);
