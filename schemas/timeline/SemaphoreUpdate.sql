-- A change of a semaphore, by which engines and DMA signal each other. Semaphores are reset and reused, so a value can
-- recur.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE SemaphoreUpdate (
    "timestamp" BIGINT, -- [ns] When it changed, on the trace's own clock.
    id VARCHAR, -- The semaphore, as text such as `S[24] (qSyncIO0)`, or a bare number.
    value INTEGER, -- [count] Its value after the change.
    update_source VARCHAR, -- The engine that changed it; `AXI` means a DMA or a collective.
    double_set_or_clear BOOLEAN, -- Whether it was set when already set, or cleared when already clear (meaning unconfirmed).
    update_mode INTEGER, -- The hardware's code for the kind of update (values unconfirmed).
    update_operation_type VARCHAR, -- The kind of update: `sem_inc`, `sem_dec`, `sem_add_imm`, `sem_sub_imm`, `sem_wr_imm` (set to a value), `evt_set`, `evt_clr`, `none` or `unknown`.
    update_trigger_timing VARCHAR, -- When its instruction made it: at the `read` of its inputs, or when `complete`.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
