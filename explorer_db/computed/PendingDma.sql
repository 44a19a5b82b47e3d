WITH changes AS (
    SELECT pcore_idx, unnest([least(trigger, start_ts), end_ts]) AS "timestamp", unnest([1, -1]) AS change
    FROM _kernel_transfers()
    WHERE queue_type IS DISTINCT FROM 'instruction' AND end_ts >= start_ts
)
SELECT pcore_idx, "timestamp", sum(sum(change)) OVER (PARTITION BY pcore_idx ORDER BY "timestamp") AS value
FROM changes
GROUP BY pcore_idx, "timestamp"
ORDER BY pcore_idx, "timestamp"
