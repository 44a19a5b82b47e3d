-- One run of a compiled graph (NEFF) within a device trace. A JSON export lists none: it has one row, with only the
-- kernel's window, if that is known.
-- @raw NTFF: The kernel's window, against 15 exports. No real trace has more than one execution.
CREATE TABLE ExecutionInfo (
    execution_index INTEGER, -- Its position among the trace's executions, from 0.
    neff_name VARCHAR, -- The NEFF file that ran; NULL for a collective outside any graph.
    execution_start_ts BIGINT, -- [ns] When it began, on the trace's own clock. Exports have NULL before NTFF version 6.
    execution_end_ts BIGINT, -- [ns] When it ended, on the trace's own clock. Exports have NULL before NTFF version 6.
    num_subgraphs INTEGER, -- [count] Parts of the graph, one for each physical core.
    row_count BIGINT, -- [count] Rows that the vendor's exporter wrote for it.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    kernel_start_ts BIGINT, -- [ns] The start of its first instruction that the runtime did not insert, other than SET_ORDERING_MODE. NULL where unknown.
    kernel_end_ts BIGINT -- [ns] The end of the last such instruction. The rest of the execution is the runtime's.
);
