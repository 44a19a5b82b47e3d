-- A place in the graph from which an NKI kernel is called, in one execution. A kernel that is called twice has two rows.
-- The key is execution_index and nki_call_site_id together.
-- @raw NEFF: No export has it. The one call site of a real kernel spans that kernel's window.
CREATE TABLE NkiKernelCallSites (
    execution_index INTEGER, -- The execution; see ExecutionInfo.
    neff_name VARCHAR, -- File name of the graph.
    nki_call_site_id BIGINT, -- The call site's number within its graph, as in Instruction. From a NEFF it is the id of the tensorizer operation.
    kernel_name VARCHAR, -- The kernel's function. It needs kernel debug information in the NEFF.
    parent_framework_ids VARCHAR[], -- The framework operators that it ran for, as values of raw_framework_id in text.
    start_ts BIGINT, -- [ns] When its first instruction began, on the trace's own clock.
    end_ts BIGINT, -- [ns] When its last instruction ended.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
