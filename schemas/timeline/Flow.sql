-- A dependency between two instructions or transfers. Edges are many to many, so remove repeats before summing bytes
-- through a join.
-- @raw NTFF: Five exports, edge by edge, for the edges between instructions, which need the NEFF. No export has those to transfers. `SAME_PSUM_BANK` and `completion` edges are not made.
CREATE TABLE Flow (
    in_id BIGINT, -- The id of the row that comes first.
    out_id BIGINT, -- The id of the row that depends on it.
    in_table VARCHAR, -- The table of in_id, such as `Instruction` or `DmaPacketAggregated`.
    out_table VARCHAR, -- The table of out_id.
    dependency_type VARCHAR, -- Why the order matters, such as `FLOW_DEPENDENCE` (reads what the other wrote) or `ANTI_DEPENDENCE` (overwrites what it read). A `SAME_PSUM_BANK` edge may repeat a pair that has another.
    gap_time BIGINT, -- [ns] From the end of the first to the start of the second.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
