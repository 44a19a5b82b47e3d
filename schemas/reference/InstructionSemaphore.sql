-- A wait on a semaphore or an update of one, by an instruction of the program. There is one set of rows for each
-- instruction, however often it ran: join Instruction on trace_id and static_id. Each physical core has its own
-- semaphores.
CREATE TABLE InstructionSemaphore (
    static_id BIGINT, -- The instruction of the program; see Instruction.
    action VARCHAR, -- `wait` or `update`.
    semaphore INTEGER, -- Number of the semaphore, or of the event.
    is_event BOOLEAN, -- True for an event: a flag of 0 or 1, numbered apart from the semaphores. A wait that also flips its event has an update too.
    operator VARCHAR, -- Of a wait, `>=`, `>`, `==`, `<=` or `<`. Of an update, `+=`, `-=` or `=`.
    value BIGINT, -- What is compared, added, subtracted or written. NULL if it is in a register or not known.
    timing VARCHAR, -- When an update is made: `read` once the inputs are read, `complete` at the end, or `transfer` by the DMA that the instruction starts.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
