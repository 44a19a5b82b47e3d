-- Throttling of one core, for one cause or, where throttle_type is NULL, for all causes together. Do not add the two
-- kinds of row. A core that was never throttled may have none.
-- @raw NTFF: Nothing directly. It adds up Throttle, which was compared with the exports.
CREATE TABLE ThrottleSummary (
    nc_idx INTEGER, -- The core's number on its chip, as the exporter gave it; not a pcore_idx.
    throttle_type VARCHAR, -- The cause, as in Throttle.type; NULL for the whole core.
    throttle_active_time_ns BIGINT, -- [ns] Time spent throttled.
    throttle_active_time_percent DOUBLE, -- [fraction] Share of the trace spent throttled.
    max_achievable_util_with_throttling_percent DOUBLE, -- [fraction] The highest Tensor use that the throttling left possible. Under caps of unknown depth it is NULL from a raw trace, and too high from an export.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    avg_util_limit_percent DOUBLE, -- [fraction] The vendor's mean limit, as it came. Distrust the whole core's, which counts time with no Throttle row as a limit of 0.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
