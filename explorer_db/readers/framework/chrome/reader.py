"""Reads a Chrome trace: an object with `traceEvents`, or a bare array of events."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import pyarrow as pa

from explorer_db.codecs.json.stream import Chunk, JsonReader, Value
from explorer_db.common.arrays import table_of, texts
from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.connection import quiet
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.io.prefetch import parallel_map, prefetch
from explorer_db.readers.base import Batch, Context, Format, Item, Recording, TraceInfo
from explorer_db.readers.common.trace_info import trace_of
from explorer_db.readers.framework.chrome import counters, flows
from explorer_db.readers.framework.chrome.events import Parsed, parse
from explorer_db.readers.framework.chrome.issues import IssueCounts, issues
from explorer_db.readers.framework.chrome.recovery import EVENTS, recovery
from explorer_db.readers.framework.chrome.staging_tables import StagingTables

JAX_EVENT_CAP = 1_000_000

Properties = dict[str, str]
"""The top-level values but the events, as JSON."""

_SIGNATURE = re.compile(
    rf'"{EVENTS}"\s*:\s*\[|^\s*\[\s*\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*?"ph"\s*:', re.MULTILINE
)
# What Kineto logs, and copies into the trace, when its buffers are full.
_DROPPED = re.compile(r"Exceeded max GPU buffer count|Dropped [1-9]\d* activity records")
_CHUNK_BYTES = 8 << 20  # Planning a chunk's query costs as much as parsing a megabyte.
_MAX_BASE_NS = 4 * 10**18
_EXTRA_RECORDS = f"""
    SELECT '{EVENTS}' AS section, trim(record, E' \\t\\r\\n') AS extra_attributes_json FROM (
        FROM extras UNION ALL
        SELECT id, record FROM metadata
        WHERE coalesce(name, '') NOT IN ('process_name', 'thread_name')
    ) ORDER BY id
"""


def _recognises(file: InputFile) -> bool:
    return "\0" not in file.text_head[:64] and bool(_SIGNATURE.search(file.text_head))


def _read(recording: Recording, context: Context) -> Iterator[Item]:
    [file] = recording
    counts = IssueCounts()
    staged = StagingTables(context, counts)
    properties = _stage_events(file, context, staged, counts)
    if not staged.kinds.keys() & {"span", "begin_end", "counter", "bad_time"}:
        cause = "is cut off before its first event" if counts["cut_off"] else "holds no events"
        raise InputError(f"{file.shown} {cause}.")
    staged.pair()
    base = _base_time(file, properties)
    yield _trace(file, properties, staged)
    members = ",".join(f"{json.dumps(key)}:{value}" for key, value in properties.items())
    extras = texts([f"{{{members}}}" if properties else None])
    yield Batch("SystemProfileMetadata", table_of({"extra_attributes_json": extras}))
    if edges := flows.link(staged, context.cursor, counts):
        yield from _rows(context, "Flow", edges)
    if staged.kinds["counter"]:
        yield from _rows(context, "CounterSample", counters.counter_samples(base))
    yield from _rows(context, "CounterSample", counters.memory_samples(base))
    yield from _rows(context, "ExtraRecord", _EXTRA_RECORDS)
    with closing(prefetch(staged.finished_spans(base))) as finished:
        yield from (Batch("SystemProfileEvents", rows) for rows in finished)
    if "highres-ticks" in properties.get("metadata", "") and _is_capped(staged):
        counts["event_cap"] = 1
    if any(_DROPPED.search(properties.get(level, "")) for level in ("WARNING", "ERROR")):
        counts["dropped_events"] = 1
    yield from issues(counts)


def _stage_events(
    file: InputFile, context: Context, staged: StagingTables, counts: IssueCounts
) -> Properties:
    def work(part: Chunk | Value) -> Parsed | Value:
        if isinstance(part, Value):
            return part
        with context.cursor.cursor() as cursor:
            return parse(part, quiet(cursor))

    properties = {}
    with file.open_utf8() as stream:
        parts = JsonReader(stream, file.shown, recovery(counts), _CHUNK_BYTES)
        for result in parallel_map(work, parts, context.threads):
            if isinstance(result, Value):
                properties[result.key] = result.text.decode()
            else:
                staged.add(result.events)
                counts.update(result.counts)
    return properties


def _rows(context: Context, table: str, query: str) -> Iterator[Batch]:
    cursor = context.cursor
    for rows in CancellableCall(
        cursor, lambda: cursor.sql(query).to_arrow_reader(1 << 16)
    ).result():
        yield Batch(table, pa.Table.from_batches([rows]))


def _is_capped(staged: StagingTables) -> bool:
    """JAX's limit counts spans and counters, and not the records that name their threads."""
    return (
        staged.kinds["span"] + staged.kinds["counter"] + staged.kinds["begin_end"] >= JAX_EVENT_CAP
    )


def _base_time(file: InputFile, properties: Properties) -> int:
    given = properties.get("baseTimeNanoseconds", "null").strip('"')
    if given == "null":
        return 0
    if not re.fullmatch(r"[0-9]{1,19}(\.0*)?", given) or (
        (base := int(given.partition(".")[0])) > _MAX_BASE_NS
    ):
        raise InputError(f"{file.shown}: baseTimeNanoseconds is not a whole number of nanoseconds.")
    return base


def _trace(file: InputFile, properties: Properties, staged: StagingTables) -> TraceInfo:
    trace = trace_of(file, "framework")
    info: Any = json.loads(properties.get("distributedInfo", "null"), parse_int=str)
    rank = str(info.get("rank")) if isinstance(info, dict) else ""
    rank = rank.removesuffix(".0")
    return replace(
        trace,
        name=re.sub(r"(?<=[^/])(\.pt)?\.trace$", "", trace.name),
        rank=int(rank) if re.fullmatch(r"[0-9]{1,9}", rank) else trace.rank,
        process_id=trace.process_id or staged.host_process(),
    )


FORMAT = Format("chrome-trace", _read, _recognises, frozenset({EVENTS}), kind="framework")
