-- Which events ran on each track, at the width of a picture?
--
-- Events of a lane that start in one pixel and end in one pixel are one mark. Semaphore waits are
-- left out, and the DMA engines of a core share a lane. One trace is on its own clock, and several
-- are in Unix time if all know it.
--
-- @window
-- @param traces VARCHAR: The traces' names, as a JSON list.
-- @param pixels BIGINT = 1000: [count] The width.
-- @param lanes BIGINT = 48: [count] The most lanes. Outer spans are kept first, then the busiest.
WITH run AS (
    SELECT trace_id, min(start_ts) AS run_start, max(end_ts) AS run_end
    FROM _frames($window) WHERE NOT _is_times_only($execution, $kernel, $region) GROUP BY ALL
),
chosen AS (
    SELECT
        trace_id, name AS trace, coalesce(epoch_offset_ns, 0) AS offset_ns,
        if(count(*) OVER () = 1, offset_ns, 0) AS shift_ns,
        coalesce(run_start, $start_ts)::HUGEINT + offset_ns AS from_ts,
        coalesce(run_end, $end_ts)::HUGEINT + offset_ns AS to_ts
    FROM Trace LEFT JOIN run USING (trace_id)
    WHERE list_contains(from_json($traces, '["VARCHAR"]'), name)
        AND (_is_times_only($execution, $kernel, $region) OR run_start IS NOT NULL)
),
depths AS (SELECT trace_id, id, max(depth) AS depth FROM SystemProfileEvents GROUP BY ALL),
spans AS NOT MATERIALIZED (
    SELECT
        trace, if(source = 'dma', regexp_replace(track, ' DMA \d+$', ' DMA'), track) AS lane,
        coalesce(depth, 0) AS level, name, duration_ns, clock,
        greatest(start_ts, from_ts)::BIGINT - shift_ns AS first_ts,
        least(end_ts, to_ts)::BIGINT - shift_ns AS last_ts
    FROM Event JOIN chosen USING (trace_id) LEFT JOIN depths USING (trace_id, id)
    WHERE end_ts > start_ts AND (from_ts IS NULL OR end_ts > from_ts) AND (to_ts IS NULL OR start_ts < to_ts)
        AND NOT (source = 'instruction' AND is_wait(name))
),
scale AS (
    SELECT min(first_ts) AS origin_ts, (max(last_ts) - origin_ts) // $pixels + 1 AS pixel_ns FROM spans
),
marks AS (
    SELECT
        trace, lane, level, min(first_ts) AS start_ts, max(last_ts) AS end_ts, count(*) AS events,
        arg_max(name, duration_ns) AS name, max(duration_ns) AS longest_ns,
        bool_and(clock = 'epoch') AS is_unix
    FROM spans, scale
    GROUP BY trace, lane, level, (first_ts - origin_ts) // pixel_ns, (last_ts - origin_ts) // pixel_ns
),
kept AS (
    SELECT trace, lane, level, count(*) OVER () AS lanes FROM marks GROUP BY trace, lane, level
    ORDER BY level, sum(end_ts - start_ts) DESC, trace, lane LIMIT $lanes
)
SELECT * FROM marks JOIN kept USING (trace, lane, level) ORDER BY trace, lane, level, start_ts, end_ts
