SELECT
    bucket * bucket_resolution_ns AS "timestamp", pcore_idx, bucket_resolution_ns,
    sum(current_throughput) AS sum_current_throughput, sum(total_transfer_bytes) AS sum_total_transfer_bytes,
    max(total_transfer_bytes) AS max_total_transfer_bytes, count(*) AS "count"
FROM (SELECT *, 1000 AS bucket_resolution_ns, "timestamp" // bucket_resolution_ns AS bucket FROM DmaUsage)
GROUP BY pcore_idx, bucket, bucket_resolution_ns
ORDER BY pcore_idx, bucket
