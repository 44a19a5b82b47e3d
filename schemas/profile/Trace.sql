-- One recording: a logical core's device trace, or a system trace of host activity. Every other table points here
-- through trace_id. Each device trace counts time from its own zero, so group or join by trace_id when several are
-- open.
CREATE TABLE Trace (
    trace_id INTEGER, -- Unique among the open profiles. It shifts with the selection, so keep name instead.
    profile VARCHAR, -- The profile that holds the trace.
    name VARCHAR, -- Stable name, as `--trace` takes it. It starts with `profile/` when several profiles are open.
    kind VARCHAR, -- `device`, `system`, `framework`, `monitor`, or `model` for a NEFF that no trace ran.
    format VARCHAR, -- The file format that it was read from.
    path VARCHAR, -- The file or folder that it was read from.
    instance_id VARCHAR, -- The host, as an EC2 instance id.
    process_id BIGINT, -- Process id. It repeats across hosts, so pair it with instance_id.
    rank INTEGER, -- The process's rank in a distributed job, if known.
    nc_idx BIGINT, -- The logical core traced, if known.
    epoch_offset_ns BIGINT, -- [ns] Add this to the trace's times to get Unix time; NULL if unknown.
    is_synthetic BOOLEAN, -- Whether it was simulated and not recorded on hardware.
    is_sampled BOOLEAN, -- Whether events may have been left out, as in CSV exports and traces that lost records. Counts and totals are then lower bounds.
    is_filtered BOOLEAN, -- Whether the filters of the ingest left out tables of events, or cut the trace to a window. It is then also is_sampled.
    kept_from_ts BIGINT, -- [ns] The start of the window that the ingest kept; NULL if it kept the trace's start.
    kept_to_ts BIGINT, -- [ns] The end of that window; NULL if it kept the trace's end.
    extra_attributes_json VARCHAR, -- Further facts about the trace, as a JSON object.
    exported_from VARCHAR[] -- For a file that explorer-db exported, the ids of the recordings in it, by which it is left out beside them. NULL for any other.
);
