"""The JSON that the runtime's `nrt_sys_trace_fetch_events` returns: starts and stops, unpaired."""

import re
from collections.abc import Iterator

import duckdb
import pyarrow as pa

from explorer_db.codecs.json.parser import Parser
from explorer_db.codecs.json.stream import Chunk, read_json
from explorer_db.common.issues import Issue
from explorer_db.common.sql import identifier, literal
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.readers.base import Batch, Context, Format, Item, Recording
from explorer_db.readers.common.json_tables import Fields
from explorer_db.readers.common.spool import Spool
from explorer_db.readers.common.trace_info import trace_of
from explorer_db.readers.neuron.system.models import Models
from explorer_db.readers.neuron.system.spans import PHASES, Pairing

_EVENTS = re.compile(r'"events"\s*:\s*\[\s*\{')
_SIGNATURE_KEYS = ('"event_type"', '"phase"', '"timestamp_ns"')
_KNOWN_FIELDS = ("event_type", "phase", "timestamp_ns", "id", "thread_id", "tracking_id", "data")

# Some runtimes leave the device's clock on hardware events. The latest sync point of the core, up
# to the event's execution, gives the difference to the host's. Without one the times are unknown.
_ON_HOST_CLOCK = """
    WITH clocks AS MATERIALIZED (
        SELECT
            *,
            TRY_CAST(extra_attributes_json ->> 'nc_timestamp_ns' AS BIGINT) AS device_ts,
            coalesce(start_ts = device_ts OR end_ts =
                TRY_CAST(extra_attributes_json ->> 'stop_nc_timestamp_ns' AS BIGINT), false) AS raw,
            TRY(TRY_CAST(extra_attributes_json ->> 'cpu_timestamp_ns' AS BIGINT) - device_ts) AS own
        FROM fetched
    ),
    sync AS (
        SELECT nc_idx, exec_id, arg_min(own, id) FILTER (id IS NOT NULL) AS first, min(own) AS least
        FROM clocks WHERE own IS NOT NULL GROUP BY ALL
    ),
    moved AS (
        SELECT clocks.*, CASE WHEN raw THEN coalesce(own, first, least) ELSE 0 END AS shift
        FROM clocks ASOF LEFT JOIN sync
            ON clocks.nc_idx = sync.nc_idx AND clocks.exec_id >= sync.exec_id
    )
    SELECT * EXCLUDE (device_ts, raw, own, shift)
        REPLACE (TRY(start_ts + shift) AS start_ts, TRY(end_ts + shift) AS end_ts)
    FROM moved
"""


def _recognises(file: InputFile) -> bool:
    """Much JSON has `events`, so the first records must have the runtime's fields too."""
    found = _EVENTS.search(file.text_head)
    return found is not None and all(
        key in file.text_head[found.end() :] for key in _SIGNATURE_KEYS
    )


def _read(recording: Recording, context: Context) -> Iterator[Item]:
    [file] = recording
    yield trace_of(file, "system")
    issues: list[Issue] = []
    pairing, models = Pairing(context, {}), Models(context)
    fetched = Spool(context, "fetched")
    for spans in pairing.spans(_events(file, context.cursor, issues)):
        fetched.add(models.sift(spans))
    for rows in models.tied():
        fetched.add(rows)
    yield from (Batch("SystemProfileEvents", rows) for rows in fetched.select(_ON_HOST_CLOCK))
    yield from (*issues, *pairing.issues(), *models.issues())


def _events(
    file: InputFile, cursor: duckdb.DuckDBPyConnection, issues: list[Issue]
) -> Iterator[pa.Table]:
    parser = Parser(file.shown)
    usable = 0
    for part in read_json(file):
        if part.key == "events" and isinstance(part, Chunk):
            issues += parser.parse(part, cursor)
            events = cursor.sql(_select(Fields.of_records(cursor))).to_arrow_table()
            usable += len(events)
            if skipped := len(part) - len(events):
                message = "Events without an event_type or a whole timestamp_ns were skipped."
                issues.append(Issue("bad_record", "error", message, skipped, loses_events=True))
            yield events
        elif part.key != "data_version":
            message = "Only the events are read from the runtime's JSON."
            issues.append(Issue("unknown_section", "info", message, location=part.key))
    if not usable:
        raise InputError(
            f"{file.shown} is not the Neuron runtime's JSON, or its times were rounded: its "
            "`events` do not have an event_type and a whole timestamp_ns."
        )


def _select(fields: Fields) -> str:
    """Return SQL for the events. Fields that have no column join those of `data`, as text."""

    def integer(name: str, type: str = "BIGINT") -> str:
        text = fields.text(name)
        # A longer number with a point has been through a float, and lost its last digits.
        digits = rf"regexp_full_match({text}, '-?(\d+|\d{{1,15}}\.0+)')"
        return f"CASE WHEN {digits} THEN TRY_CAST({text} AS {type}) END"

    def entry(name: str) -> str:
        text = fields.text(name)
        return f"coalesce(({integer(name)})::VARCHAR, {text})" if name == "nc_idx" else text

    data = f"to_json({identifier('data')})" if "data" in fields.types else "NULL::JSON"
    extra = ", ".join(
        f"{{'key': {literal(name)}, 'value': {entry(name)}}}"
        for name in fields.types
        if name not in _KNOWN_FIELDS
    )
    phases = " ".join(f"WHEN {literal(name)} THEN {code}" for name, code in PHASES.items())
    phase = f"CASE lower(trim({fields.text('phase')})) {phases} ELSE 0 END"
    tracking = integer("tracking_id", "UBIGINT")
    return f"""
        SELECT * EXCLUDE (entries),
            list_transform(entries, lambda e: e.key) AS keys,
            list_transform(entries, lambda e: e.value) AS "values"
        FROM (
            SELECT
                {fields.text("event_type")} AS name,
                {phase} AS phase,
                {integer("timestamp_ns")} AS "timestamp",
                NULL::BIGINT AS duration,
                {integer("id")} AS id,
                {integer("thread_id")} AS thread_id,
                -- Without a tracking id, a start and a stop get scopes that keep them apart.
                CASE WHEN {tracking} IS NULL THEN -2 - ({phase})
                    ELSE coalesce({integer("nc_idx")}, -1) END AS scope,
                (coalesce({tracking}, 0)::HUGEINT - {2**63})::BIGINT AS tracking_id,
                list_filter(
                    list_concat(
                        map_entries(json_transform({data}, '"MAP(VARCHAR, VARCHAR)"')),
                        [{extra}]::STRUCT(key VARCHAR, value VARCHAR)[]
                    ),
                    lambda e: e.value <> ''
                ) AS entries
            FROM records
        )
        WHERE name IS NOT NULL AND "timestamp" IS NOT NULL
    """


FORMAT = Format("runtime-json", _read, _recognises)
