"""Gathers the spans and samples of a window in temporary tables, which spill to disk.

`_spans` and `_samples` are in the order of the file, and `_tracks` names their tracks.
"""

import duckdb

from explorer_db.common.cancellation import fetch_all

_TABLE = """CASE source
    WHEN 'instruction' THEN 'Instruction' WHEN 'dma' THEN 'DmaPacket'
    WHEN 'collective' THEN 'CcOp' ELSE 'SystemProfileEvents'
END"""
_DETAILS = {
    "Instruction": "pc operands layer nki_source_location evt_wait_time_ns",
    "DmaPacket": "queue_name transfer_bytes packet_aggregation_id",
    "CcOp": "algorithm dtype input_size output_size replica_group",
    "SystemProfileEvents": "category correlation_id sequence_id step extra_attributes_json",
}
_PLACEABLE = "coalesce(end_ts, start_ts) >= start_ts"

# A span that never ends has a track to itself, or it would seem to hold all that follows.
_CHOSEN_SPANS = f"""
    CREATE TEMP VIEW _chosen_spans AS
    SELECT *, {_TABLE} AS origin,
        CASE WHEN end_ts IS NULL THEN hash(id, start_ts) END AS unfinished_key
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
        SELECT trace_id, clock, source, track, unfinished_key, false AS is_counter,
            min(start_ts) AS first_ts, max(coalesce(end_ts, start_ts)) AS last_ts
        FROM _chosen_spans GROUP BY ALL
        UNION ALL BY NAME
        SELECT trace_id, clock, source, track, unit, true AS is_counter,
            min("timestamp") AS first_ts, max("timestamp") AS last_ts
        FROM _chosen_samples GROUP BY ALL
    )
"""
_ON_TRACK = """
    JOIN _shifts USING (trace_id, clock) JOIN _tracks AS own
        ON own.trace_id = chosen.trace_id AND own.clock = chosen.clock
        AND own.source IS NOT DISTINCT FROM chosen.source
        AND own.track IS NOT DISTINCT FROM chosen.track
"""
# A statement for each step, since joins and a sort at once need more memory than each alone.
_PLACED = f"""
    CREATE TEMP TABLE _placed AS
    SELECT number, chosen.trace_id, origin, id, chosen.source, name,
        start_ts + shift AS start_ts, end_ts + shift AS end_ts
    FROM _chosen_spans AS chosen {_ON_TRACK}
        AND own.unfinished_key IS NOT DISTINCT FROM chosen.unfinished_key AND NOT is_counter
"""
_DETAILED = "CREATE TEMP TABLE _detailed AS SELECT *, NULL::VARCHAR AS details FROM _placed LIMIT 0"
_SPANS = """
    DROP TABLE _placed;
    CREATE TEMP TABLE _spans AS FROM _detailed ORDER BY number, start_ts, end_ts DESC, id;
    DROP TABLE _detailed
"""
_SAMPLES = f"""
    CREATE TEMP TABLE _samples AS
    SELECT number, "timestamp" + shift AS "timestamp", value
    FROM _chosen_samples AS chosen {_ON_TRACK}
        AND own.unit IS NOT DISTINCT FROM chosen.unit AND is_counter
    ORDER BY ALL
"""


def find_tracks(cursor: duckdb.DuckDBPyConnection, window: range) -> None:
    """Make `_tracks`, of those that have anything in the window."""
    for view in (_CHOSEN_SPANS, _CHOSEN_SAMPLES):
        cursor.execute(view.format(start=window.start, stop=window.stop))
    fetch_all(cursor, _TRACKS)


def gather(cursor: duckdb.DuckDBPyConnection) -> None:
    """Make `_spans` and `_samples`, with their times moved by `_shifts`."""
    for statement in (_PLACED, _DETAILED, *map(_add_details_sql, _DETAILS), _SPANS, _SAMPLES):
        fetch_all(cursor, statement)


def count_unplaceable(cursor: duckdb.DuckDBPyConnection) -> int:
    """Return how many spans have no start, or end before it."""
    [(count,)] = fetch_all(cursor, f"SELECT count(*) FROM Event WHERE ({_PLACEABLE}) IS NOT TRUE")
    return int(count)


def _add_details_sql(table: str) -> str:
    """Add members of a JSON object to each of the table's spans whose id is unique."""
    members = ", ".join(f"""'"{name}":' || {_as_json(name)}""" for name in _DETAILS[table].split())
    key = "op_id" if table == "CcOp" else "id"
    return f"""
        CREATE OR REPLACE TEMP TABLE _duplicate_ids AS
        SELECT trace_id, {key} FROM {table} GROUP BY ALL HAVING count(*) > 1;
        INSERT INTO _detailed
        SELECT span.*, nullif(concat_ws(',', {members}), '')
        FROM (FROM _placed WHERE origin = '{table}') AS span
        LEFT JOIN (FROM {table} ANTI JOIN _duplicate_ids USING (trace_id, {key})) AS own
            ON own.trace_id = span.trace_id AND own.{key} = span.id"""


def _as_json(column: str) -> str:
    if column.endswith("_json"):
        return f"CASE WHEN json_valid({column}) THEN {column} END"
    return f"to_json({column})::VARCHAR"
