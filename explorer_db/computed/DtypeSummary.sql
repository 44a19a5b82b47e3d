-- An engine's time by the data types of its instructions.
WITH reached AS (
    SELECT
        lower(engine) AS engine, src1_dtype, src2_dtype, dst_dtype, start_ts, end_ts, duration_ns,
        max(end_ts) OVER (
            PARTITION BY engine, src1_dtype, src2_dtype, dst_dtype ORDER BY start_ts
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS busy_until
    FROM _real_instructions() WHERE coalesce(src1_dtype, src2_dtype, dst_dtype) IS NOT NULL
)
SELECT
    engine, src1_dtype, src2_dtype, dst_dtype, count(*) AS instruction_count, sum(duration_ns) AS instruction_time_ns,
    sum(end_ts - least(greatest(start_ts, busy_until), end_ts)) AS active_time_ns,
    active_time_ns / (SELECT nullif(max(total_time), 0) * 1e9 FROM Summary) AS active_time_percent
FROM reached GROUP BY engine, src1_dtype, src2_dtype, dst_dtype ORDER BY ALL
