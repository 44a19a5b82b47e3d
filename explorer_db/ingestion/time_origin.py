"""SQL for the Unix time from which an export's system trace counts."""

_UNIX_NS = 10**18  # No other clock reaches this.
# Go writes `2025-12-18 15:35:56.592459482 +0000 UTC`, and RFC 3339 in JSON.
_DATE = r"^(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)(?:\.(\d{1,9}))? ?(?:Z|UTC|([-+])(\d\d):?(\d\d)?)"


def unix_origins(metadata: str, events: str) -> str:
    """Return a query for the `trace_id` and `origin_ns` of each trace that counts from zero.

    The arguments give the rows of SystemProfileMetadata and SystemProfileEvents. A cast of the
    whole date would keep only its microseconds.
    """
    return f"""
        WITH dates AS (
            SELECT trace_id,
                unnest(regexp_extract(first_ts, '{_DATE}', ['whole', 'part', 'sign', 'hh', 'mm']))
            FROM {metadata} WHERE TRY_CAST(first_ts_ns AS BIGINT) = 0
        ), origins AS (
            SELECT trace_id,
                (('0' || hh)::BIGINT * 60 + ('0' || mm)::BIGINT) * 60_000_000_000 AS zone_ns,
                TRY(epoch_ns(whole::TIMESTAMP) + rpad(part, 9, '0')::BIGINT
                    - if(sign = '-', -zone_ns, zone_ns)) AS unix_ns
            FROM dates ANTI JOIN (FROM {events} WHERE start_ts >= {_UNIX_NS}) USING (trace_id)
        )
        SELECT trace_id, min(unix_ns) AS origin_ns FROM origins
        GROUP BY trace_id HAVING min(unix_ns) >= {_UNIX_NS} AND min(unix_ns) = max(unix_ns)"""
