-- A change of a semaphore, by which engines and DMA signal each other. Semaphores are reset and reused, so a value can
-- recur.
CREATE TABLE SemaphoreUpdate (
    "timestamp" BIGINT, -- [ns] When it changed, on the trace's own clock.
    id VARCHAR, -- The semaphore, as text such as `S[24] (qSyncIO0)`, or a bare number.
    value INTEGER, -- [count] Its value after the change.
    update_source VARCHAR, -- The engine that changed it; `AXI` means a DMA or a collective.
    double_set_or_clear BOOLEAN, -- Whether it was set when already set, or cleared when already clear (meaning unconfirmed).
    update_mode INTEGER, -- The hardware's code for the kind of update (values unconfirmed).
    update_operation_type VARCHAR, -- The kind of update, such as an increment or a write.
    update_trigger_timing VARCHAR, -- At which stage of the instruction the update was made.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
