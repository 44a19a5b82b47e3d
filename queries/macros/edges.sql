-- Each interval that has a length as two rows: its other columns, which are keys, then `ts` and
-- `is_end`. On millions of rows, unions over edges take half the time of those in intervals.sql.
CREATE OR REPLACE MACRO _edges(spans) AS TABLE
    SELECT * EXCLUDE (start_ts, end_ts), unnest([start_ts, end_ts]) AS ts, unnest([false, true]) AS is_end
    FROM query_table(spans)
    WHERE end_ts > start_ts;

-- The edges of the union, for each key. A running sum without ORDER BY follows the order of its
-- input, and needs no partition, since it is back at 0 after each key's last edge.
CREATE OR REPLACE MACRO _outer_edges(edges) AS TABLE
    FROM (SELECT * EXCLUDE (ts, is_end), ts, is_end FROM query_table(edges) ORDER BY ALL)
    QUALIFY sum(if(is_end, -1, 1)) OVER (ROWS UNBOUNDED PRECEDING) = if(is_end, 0, 1);

-- The time between outer edges, as an aggregate.
CREATE OR REPLACE MACRO _enclosed_ns(edge_ts, is_closing) AS
    sum(if(is_closing, edge_ts, -edge_ts))::BIGINT;
