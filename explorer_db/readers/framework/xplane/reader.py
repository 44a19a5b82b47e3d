"""Reads an XSpace: planes, which hold lines, which hold events."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from explorer_db.codecs.protobuf.wire import Extent, Wire, WireError
from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.io.prefetch import parallel_map
from explorer_db.readers.base import Context, Format, Item, Recording
from explorer_db.readers.common.trace_info import trace_of
from explorer_db.readers.traits import Traits

MAX_PLANES = 10_000

_MAX_THREADS = 4
_NUMBER = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# The first plane: its length, perhaps an id, and a name, of which the length is captured.
_START = re.compile(rb"\x0a%b(?:\x08%b)?\x12([\x02-\x7f])" % (_NUMBER, _NUMBER))
_NAME = re.compile(rb"[/A-Za-z#][ -~]+")
_LOSS = re.compile(r"drop|\blost\b|overflow|truncat", re.IGNORECASE)
_CUT_OFF = "The file ends before its date and its host's name, so planes may be cut off."


def _recognises(file: InputFile) -> bool:
    start = _START.match(file.head)
    return bool(start and _NAME.fullmatch(file.head, start.end(), start.end() + start[1][0]))


def _converted(recording: Recording) -> list[str]:
    """Name the JSON files that the profiler makes from an XSpace, beside it."""
    host, found, _ = recording[0].name.rpartition("xplane.pb")
    return [f"{host}trace.json", "perfetto_trace.json"] if found else []


def _read(recording: Recording, context: Context) -> Iterator[Item]:
    from google.protobuf.message import DecodeError

    [file] = recording
    with file.plain_path(context.scratch).open("rb") as stream:
        try:
            yield from _items(file, Wire(stream.fileno()), context)
        except WireError as error:
            raise InputError(f"{file.shown} {error}.") from None
        except DecodeError:
            raise InputError(f"{file.shown} is damaged: a name or stat cannot be read.") from None


def _items(file: InputFile, wire: Wire, context: Context) -> Iterator[Item]:
    from explorer_db.readers.framework.xplane.chunks import read_chunks
    from explorer_db.readers.framework.xplane.planes import read_plane
    from explorer_db.readers.framework.xplane.spans import UNIX_TIME, Spans, Tracks

    extents, issues, has_host = _contents(wire)
    # The plane with the epoch comes last. Walking twice keeps one plane's names in memory.
    epoch, pids, facts = 0, set(), {}
    for plane in (read_plane(wire, extent) for extent in extents):
        epoch = plane.number("profile_start_time") or epoch
        facts[plane.name] = plane.facts(plane.stats)
        if dropped := plane.number("dropped_traces"):
            message = "The profiler says that it dropped events. Capture fewer steps."
            issues.append(Issue("dropped_events", "error", message, dropped, loses_events=True))
        if not plane.is_device and plane.process_id:
            pids.add(plane.process_id)
    trace = trace_of(file, "framework")
    yield replace(
        trace,
        process_id=pids.pop() if len(pids) == 1 else trace.process_id,
        extra_attributes_json=json.dumps({name: own for name, own in facts.items() if own}),
    )
    yield from issues

    tracks, threads = Tracks(), min(context.threads, _MAX_THREADS)
    is_relative = False
    for plane in (read_plane(wire, extent) for extent in extents):
        if not plane.lines:
            continue
        is_relative |= any(line.timestamp_ns + epoch <= UNIX_TIME for line in plane.lines)
        spans = Spans(wire, plane, tracks, epoch, context.cursor)
        with closing(parallel_map(spans.of, read_chunks(wire, plane), threads)) as made:
            for items in made:
                yield from items
    if is_relative and not has_host:
        yield Issue("cut_off", "error", _CUT_OFF, loses_events=True)
    elif is_relative:
        message = "The file has no profile_start_time, so times count from the profile's start."
        yield Issue("no_epoch", "info", message)


def _contents(wire: Wire) -> tuple[list[Extent], list[Issue], bool]:
    """Return where the planes lie, the profiler's own notices, and whether a host is named."""
    planes: list[Extent] = []
    issues: list[Issue] = []
    has_host = False
    for count, (number, value, _) in enumerate(wire.fields(wire.whole)):
        if count == MAX_PLANES:
            raise WireError(f"has over {MAX_PLANES:,} planes and notices")
        if isinstance(value, Extent) and number == 1:
            planes.append(value)
        elif isinstance(value, Extent) and number in (2, 3):
            said = wire.text(value)[:500]
            notice = Issue("profiler_notice", "warning", f"The profiler reported: {said}")
            is_loss = _LOSS.search(said)
            issues.append(
                replace(notice, severity="error", loses_events=True) if is_loss else notice
            )
        has_host |= number == 4
    return planes, issues, has_host


FORMAT = Format(
    "xplane", _read, _recognises, supersedes=_converted, traits=Traits(needs_whole_folder=True)
)
