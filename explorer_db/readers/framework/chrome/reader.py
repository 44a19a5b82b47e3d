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
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.io.prefetch import in_parallel, prefetch
from explorer_db.readers.base import Batch, Context, Format, Item, Recording, TraceInfo
from explorer_db.readers.common.trace_info import trace_of
from explorer_db.readers.framework.chrome import counters, flows
from explorer_db.readers.framework.chrome.events import Parsed, parse
from explorer_db.readers.framework.chrome.issues import Tally, issues
from explorer_db.readers.framework.chrome.recovery import EVENTS, recovery
from explorer_db.readers.framework.chrome.stage import Stage

JAX_EVENT_CAP = 1_000_000

Facts = dict[str, str]
"""The top-level values but the events, as JSON."""

_LOOKS_LIKE = re.compile(
    rf'"{EVENTS}"\s*:\s*\[|^\s*\[\s*\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*?"ph"\s*:', re.MULTILINE
)
# What Kineto logs, and copies into the trace, when its buffers are full.
_DROPPED = re.compile(r"Exceeded max GPU buffer count|Dropped [1-9]\d* activity records")
_CHUNK_BYTES = 8 << 20  # Planning a chunk's query costs as much as parsing a megabyte.
_LATEST_BASE = 4 * 10**18
_EXTRA_RECORDS = f"""
    SELECT '{EVENTS}' AS section, trim(record, E' \\t\\r\\n') AS extra_attributes_json FROM (
        FROM extras UNION ALL
        SELECT id, record FROM metadata
        WHERE coalesce(name, '') NOT IN ('process_name', 'thread_name')
    ) ORDER BY id
"""


def _recognises(file: InputFile) -> bool:
    return "\0" not in file.text_head[:64] and bool(_LOOKS_LIKE.search(file.text_head))


def _read(recording: Recording, context: Context) -> Iterator[Item]:
    [file] = recording
    tally = Tally()
    stage = Stage(context, tally)
    facts = _gather(file, context, stage, tally)
    if not stage.kinds.keys() & {"span", "half", "counter", "bad_time"}:
        cause = "is cut off before its first event" if tally["cut_off"] else "holds no events"
        raise InputError(f"{file.shown} {cause}.")
    stage.pair()
    base = _base(file, facts)
    yield _trace(file, facts, stage)
    members = ",".join(f"{json.dumps(key)}:{value}" for key, value in facts.items())
    extras = texts([f"{{{members}}}" if facts else None])
    yield Batch("SystemProfileMetadata", table_of({"extra_attributes_json": extras}))
    if edges := flows.link(stage, context.cursor, tally):
        yield from _rows(context, "Flow", edges)
    if stage.kinds["counter"]:
        yield from _rows(context, "CounterSample", counters.counter_samples(base))
    yield from _rows(context, "CounterSample", counters.memory_samples(base))
    yield from _rows(context, "ExtraRecord", _EXTRA_RECORDS)
    with closing(prefetch(stage.finished_spans(base))) as finished:
        yield from (Batch("SystemProfileEvents", rows) for rows in finished)
    if "highres-ticks" in facts.get("metadata", "") and _is_capped(stage):
        tally["event_cap"] = 1
    if any(_DROPPED.search(facts.get(level, "")) for level in ("WARNING", "ERROR")):
        tally["dropped_events"] = 1
    yield from issues(tally)


def _gather(file: InputFile, context: Context, stage: Stage, tally: Tally) -> Facts:
    def work(part: Chunk | Value) -> Parsed | Value:
        if isinstance(part, Value):
            return part
        with context.cursor.cursor() as cursor:
            return parse(part, cursor.execute("SET enable_progress_bar = false"))

    facts = {}
    with file.open_utf8() as stream:
        parts = JsonReader(stream, file.shown, recovery(tally), _CHUNK_BYTES)
        for result in in_parallel(work, parts, context.threads):
            if isinstance(result, Value):
                facts[result.key] = result.text.decode()
            else:
                stage.add(result.events)
                tally.update(result.tally)
    return facts


def _rows(context: Context, table: str, query: str) -> Iterator[Batch]:
    cursor = context.cursor
    for rows in CancellableCall(
        cursor, lambda: cursor.sql(query).to_arrow_reader(1 << 16)
    ).result():
        yield Batch(table, pa.Table.from_batches([rows]))


def _is_capped(stage: Stage) -> bool:
    """JAX's limit counts spans and counters, and not the records that name their threads."""
    return stage.kinds["span"] + stage.kinds["counter"] + stage.kinds["half"] >= JAX_EVENT_CAP


def _base(file: InputFile, facts: Facts) -> int:
    given = facts.get("baseTimeNanoseconds", "null").strip('"')
    if given == "null":
        return 0
    if not re.fullmatch(r"[0-9]{1,19}(\.0*)?", given) or (
        (base := int(given.partition(".")[0])) > _LATEST_BASE
    ):
        raise InputError(f"{file.shown}: baseTimeNanoseconds is not a whole number of nanoseconds.")
    return base


def _trace(file: InputFile, facts: Facts, stage: Stage) -> TraceInfo:
    trace = trace_of(file, "framework")
    info: Any = json.loads(facts.get("distributedInfo", "null"), parse_int=str)
    rank = str(info.get("rank")) if isinstance(info, dict) else ""
    rank = rank.removesuffix(".0")
    return replace(
        trace,
        name=re.sub(r"(?<=[^/])(\.pt)?\.trace$", "", trace.name),
        rank=int(rank) if re.fullmatch(r"[0-9]{1,9}", rank) else trace.rank,
        process_id=trace.process_id or stage.host_process(),
    )


FORMAT = Format("chrome-trace", _read, _recognises, frozenset({EVENTS}), kind="framework")
