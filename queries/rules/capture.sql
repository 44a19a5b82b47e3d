-- Did the capture lose events?
--
-- Its lesser limits are listed at the end of the report, and by the query `checks`.
--
-- @title Incomplete capture
-- @kind device, system, framework, monitor
-- @query checks
-- @verdict [{fired}The capture is incomplete.]
-- @evidence [{fired}Part of the recording is missing, so the other findings may be wrong.]
--     [{is_whole}Nothing is known to be lost.]
-- @advice Capture again over fewer steps, let the process end normally, and copy all its files.
-- @effort Low: another capture.
-- @trade_off A shorter capture may miss what happens rarely.
SELECT
    name AS trace, count(*) FILTER (severity = 'error') > 0 AS fired, NOT fired AS is_whole,
    string_agg(DISTINCT replace(code, '_', ' '), ', ' ORDER BY replace(code, '_', ' ')) FILTER (severity = 'error') AS place
FROM Trace LEFT JOIN saved_checks ON coalesce(trace, name) = name  -- A lost file may have belonged with any trace.
GROUP BY name
