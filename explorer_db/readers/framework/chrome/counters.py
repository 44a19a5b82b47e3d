"""Queries that give the rows of CounterSample, from counter events and memory events."""


def counter_samples(base: int) -> str:
    """Each argument of a counter event is a series of its own."""
    return f"""
        SELECT start_ts + {base} AS "timestamp", 'framework' AS source,
            coalesce(process, 'process ' || pid) AS track,
            concat(name, '[' || link || ']', '.' || nullif(key, 'value')) AS name,
            TRY_CAST(given ->> '$' AS DOUBLE) AS value, process_id,
            CASE WHEN value IS NULL THEN args END AS extra_attributes_json
        FROM (
            SELECT counters.*, series.key, series.value AS given
            FROM counters LEFT JOIN json_each(args) series ON true
        ) LEFT JOIN (
            SELECT pid, arg_max(args ->> 'name', id) AS process FROM metadata
            WHERE name = 'process_name' GROUP BY pid
        ) USING (pid)
        ORDER BY id, key
    """


def memory_samples(base: int) -> str:
    """PyTorch gives its allocator's totals with each allocation, and a device's type by number."""
    fields = """{"Total Allocated": "DOUBLE", "Total Reserved": "DOUBLE",
        "Device Type": "BIGINT", "Device Id": "BIGINT"}"""
    return f"""
        FROM (
            SELECT start_ts + {base} AS "timestamp", 'framework' AS source,
                concat(
                    CASE a."Device Type" WHEN 0 THEN 'cpu' WHEN 1 THEN 'cuda'
                        WHEN 20 THEN 'privateuse1' ELSE concat('device', a."Device Type") END,
                    ':' || nullif(a."Device Id", -1)
                ) AS track,
                unnest(['Total Allocated', 'Total Reserved']) AS name,
                unnest([a."Total Allocated", a."Total Reserved"]) AS value,
                'bytes' AS unit, process_id
            FROM (SELECT *, json_transform(args, '{fields}') AS a FROM allocations)
        ) WHERE value IS NOT NULL
    """
