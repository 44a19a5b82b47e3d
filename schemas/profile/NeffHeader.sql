-- The header of a compiled graph (NEFF) that the trace ran.
-- @raw NEFF: Five exports, row by row.
CREATE TABLE NeffHeader (
    network_name VARCHAR, -- The graph's name, often its file name.
    uuid VARCHAR, -- Identifier given to this NEFF at compilation.
    hash VARCHAR, -- Checksum of the NEFF's contents.
    enabled_features VARCHAR, -- Features that the graph needs of the runtime, separated by commas.
    header_size BIGINT, -- [bytes] Size of the header.
    data_size BIGINT, -- [bytes] Size of what follows the header.
    major_version BIGINT, -- Major version of the NEFF format.
    minor_version BIGINT, -- Minor version of the NEFF format.
    package_version VARCHAR, -- Version of the way the contents are packed.
    build_version VARCHAR, -- The compiler build that wrote it, if recorded.
    cc_participant_count BIGINT, -- [count] Ranks that take part in its collectives.
    neuroncore_count BIGINT, -- [count] Physical cores that it needs.
    logical_neuroncore_count BIGINT, -- [count] Logical cores that it needs.
    pcore_count_per_lnc BIGINT, -- [count] Physical cores in each logical core.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
