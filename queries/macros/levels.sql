-- What each host's HBM stacks held together at each instant when one was sampled. A stack keeps its
-- level until its next sample.
CREATE OR REPLACE MACRO _hbm_levels() AS TABLE
    WITH _stack_changes AS (
        SELECT
            trace_id, instance_id, "timestamp" AS ts,
            max(total_bytes) - lag(max(total_bytes), 1, 0) OVER (
                PARTITION BY trace_id, instance_id, device_idx, hbm_idx ORDER BY "timestamp"
            ) AS change
        FROM SystemProfileHbmUsage
        WHERE total_bytes IS NOT NULL AND "timestamp" IS NOT NULL
        GROUP BY trace_id, instance_id, device_idx, hbm_idx, "timestamp"
    )
    SELECT
        trace_id, instance_id, ts,
        sum(sum(change)) OVER (PARTITION BY trace_id, instance_id ORDER BY ts)::BIGINT AS level
    FROM _stack_changes
    GROUP BY trace_id, instance_id, ts;
