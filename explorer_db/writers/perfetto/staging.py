"""Gathers the spans and samples of a window in temporary tables, which spill to disk.

`_spans` and `_samples` are in the order of the file, and `_tracks` names their tracks.
"""

import duckdb

from explorer_db.cancelling import fetch_all

_TABLE = """CASE source
    WHEN 'instruction' THEN 'Instruction' WHEN 'dma' THEN 'DmaPacket'
    WHEN 'collective' THEN 'CcOp' ELSE 'SystemProfileEvents'
END"""
_DETAILS = {
    "Instruction": "pc operands layer nki_source_location evt_wait_time_ns",
    "DmaPacket": "queue_name transfer_bytes packet_aggregation_id",
    "SystemProfileEvents": "category correlation_id sequence_id step extra_attributes_json",
}
_PLACEABLE = "coalesce(end_ts, start_ts) >= start_ts"

# A span that never ends has a track to itself, or it would seem to hold all that follows.
_CHOSEN_SPANS = f"""
    CREATE TEMP VIEW _chosen_spans AS
    SELECT *, {_TABLE} AS origin, CASE WHEN end_ts IS NULL THEN hash(id, start_ts) END AS apart
    FROM Event
    WHERE {_PLACEABLE} AND start_ts < {{stop}} AND (start_ts >= {{start}} OR end_ts > {{start}})
"""
# A level holds until the next sample, so the last one before the window opens it.
_CHOSEN_SAMPLES = """
    CREATE TEMP VIEW _chosen_samples AS
    SELECT trace_id, clock, source, concat_ws(' ', track, name) AS track, unit, "timestamp", value
    FROM (
        FROM Counter WHERE "timestamp" >= {start} AND "timestamp" < {stop}
        UNION ALL BY NAME
        SELECT trace_id, clock, source, track, name, unit, {start} AS "timestamp",
            arg_max(value, "timestamp") FILTER ("timestamp" < {start}) AS value
        FROM Counter GROUP BY trace_id, clock, source, track, name, unit
        HAVING min(Counter."timestamp") < {start} AND max(Counter."timestamp") > {start}
            AND NOT bool_or(Counter."timestamp" = {start})
    )
"""
_TRACKS = """
    CREATE TEMP TABLE _tracks AS
    SELECT *, row_number() OVER (ORDER BY trace_id, clock, source, track, first_ts) AS number
    FROM (
        SELECT trace_id, clock, source, track, apart, false AS is_counter,
            min(start_ts) AS first_ts, max(coalesce(end_ts, start_ts)) AS last_ts
        FROM _chosen_spans GROUP BY ALL
        UNION ALL BY NAME
        SELECT trace_id, clock, source, track, unit, true AS is_counter,
            min("timestamp") AS first_ts, max("timestamp") AS last_ts
        FROM _chosen_samples GROUP BY ALL
    )
"""
_SPANS = """
    CREATE TEMP TABLE _spans AS
    SELECT number, trace_id, origin, id, span.source, name, details,
        start_ts + shift AS start_ts, end_ts + shift AS end_ts
    FROM _chosen_spans AS span JOIN _shifts USING (trace_id, clock)
    JOIN (SELECT number, trace_id AS owner, clock, source, track, apart FROM _tracks
        WHERE NOT is_counter) AS own
        ON (owner, own.clock, own.source, own.track, own.apart) IS NOT DISTINCT FROM
            (trace_id, span.clock, span.source, span.track, span.apart)
    LEFT JOIN ({details}) USING (trace_id, origin, id)
    ORDER BY number, span.start_ts, span.end_ts DESC, id
"""
_SAMPLES = """
    CREATE TEMP TABLE _samples AS
    SELECT number, "timestamp" + shift AS "timestamp", value
    FROM _chosen_samples AS level JOIN _shifts USING (trace_id, clock)
    JOIN (SELECT number, trace_id AS owner, clock, source, track, unit FROM _tracks
        WHERE is_counter) AS own
        ON (owner, own.clock, own.source, own.track, own.unit) IS NOT DISTINCT FROM
            (trace_id, level.clock, level.source, level.track, level.unit)
    ORDER BY ALL
"""


def find_tracks(cursor: duckdb.DuckDBPyConnection, window: range) -> None:
    """Make `_tracks`, of those that have anything in the window."""
    for view in (_CHOSEN_SPANS, _CHOSEN_SAMPLES):
        cursor.execute(view.format(start=window.start, stop=window.stop))
    fetch_all(cursor, _TRACKS)


def gather(cursor: duckdb.DuckDBPyConnection) -> None:
    """Make `_spans` and `_samples`, with their times moved by `_shifts`."""
    fetch_all(cursor, _SPANS.format(details=" UNION ALL ".join(map(_details, _DETAILS))))
    fetch_all(cursor, _SAMPLES)


def count_unplaceable(cursor: duckdb.DuckDBPyConnection) -> int:
    """Return how many spans have no start, or end before it."""
    [(count,)] = fetch_all(cursor, f"SELECT count(*) FROM Event WHERE ({_PLACEABLE}) IS NOT TRUE")
    return int(count)


def _details(table: str) -> str:
    """Select members of a JSON object for each row that its id tells apart."""
    members = ", ".join(f"""'"{name}":' || {_as_json(name)}""" for name in _DETAILS[table].split())
    return f"""
        SELECT trace_id, '{table}' AS origin, id, nullif(concat_ws(',', {members}), '') AS details
        FROM {table} ANTI JOIN (
            SELECT trace_id, id FROM {table} GROUP BY ALL HAVING count(*) > 1
        ) USING (trace_id, id)"""


def _as_json(column: str) -> str:
    if column.endswith("_json"):
        return f"CASE WHEN json_valid({column}) THEN {column} END"
    return f"to_json({column})::VARCHAR"
