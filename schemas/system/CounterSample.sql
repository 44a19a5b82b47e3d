-- A sample of a counter from a framework trace or a neuron-monitor log. A series is one trace_id, track and name. The
-- Counter view shows these beside the other layers' samples.
CREATE TABLE CounterSample (
    "timestamp" BIGINT, -- [ns] When it was taken, on the trace's clock.
    source VARCHAR, -- `framework` or `monitor`.
    track VARCHAR, -- What was measured, such as a process, a device or a core.
    name VARCHAR, -- The counter.
    value DOUBLE, -- Its value, in the unit named in unit.
    unit VARCHAR, -- Such as `bytes`, `percent` (0 to 100), `count` or `s`; NULL where the source gives none.
    process_id BIGINT, -- The process that it belongs to, if any.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
