"""Turns a plane's events into rows of SystemProfileEvents."""

import duckdb
import numpy as np
import pyarrow as pa

from explorer_db.codecs.protobuf.wire import Wire
from explorer_db.common.arrays import coded, flags, table_of, to_arrow, to_numpy
from explorer_db.common.issues import Issue
from explorer_db.readers.base import Batch, Item
from explorer_db.readers.common.attributes import Flags, Integers, integers
from explorer_db.readers.framework.plane_work import CLASSES, WorkClassifier
from explorer_db.readers.framework.xplane.chunks import Chunk
from explorer_db.readers.framework.xplane.planes import Line, Plane
from explorer_db.readers.framework.xplane.stats import PlaneMetadata

UNIX_TIME = 10**17
"""A line's timestamp above this is Unix time already, as older profilers write it."""


class Tracks:
    """Keeps lines apart whose ids are equal, so that spans nest only within their own."""

    def __init__(self) -> None:
        self._owners: dict[tuple[object, ...], tuple[str, str]] = {}

    def stream_id(self, plane: Plane, line: Line) -> str | None:
        """Return a line's `framework_stream_id`."""
        stream, names = str(line.id) if plane.is_device else None, (plane.name, line.name)
        owner = self._owners.setdefault((plane.process_id, line.id, stream), names)
        return stream if owner == names else "/".join(names)


class Spans:
    """Makes the rows of one plane, from any thread."""

    def __init__(
        self,
        wire: Wire,
        plane: Plane,
        tracks: Tracks,
        epoch: int,
        cursor: duckdb.DuckDBPyConnection,
    ) -> None:
        self._plane = plane
        self._metadata = PlaneMetadata(wire, plane)
        lines = [line.name for line in plane.lines]
        self._work = WorkClassifier(plane.name, lines, self._metadata.names, cursor)
        self._streams = [tracks.stream_id(plane, line) for line in plane.lines]
        self._ids = np.array([line.id for line in plane.lines], np.int64)
        bases = np.array([line.timestamp_ns for line in plane.lines], np.int64)
        self._bases = np.where(bases > UNIX_TIME, bases, bases + epoch)

    def of(self, chunk: Chunk) -> list[Item]:
        """Return a chunk's rows, and its issues."""
        events, line, plane = chunk.events, chunk.line, self._plane
        kinds = self._metadata.kinds(events)
        attributes, skipped = self._metadata.attributes(events, kinds)
        times, is_negative = _times(events, self._bases[line])
        same = np.zeros(len(line), np.int64)
        columns = times | {
            "name": _name_column(self._metadata.names, kinds),
            "trace_event_source": coded(same, ["framework"]),
            "process_id": to_arrow(
                same + (plane.process_id or 0), np.full(len(line), plane.process_id is not None)
            ),
            "process_name": coded(same, [plane.name or None]),
            "thread_id": self._ids[line],
            "thread_name": coded(line, [own.name or None for own in plane.lines]),
            "framework_stream_id": coded(line, self._streams),
            "work_class": coded(self._work.classify(line, kinds), CLASSES),
            "extra_attributes_json": attributes.as_json(),
            "correlation_id": integers(attributes.column("correlation_id")),
        }
        if not plane.is_device:  # A device's `Steps` line would count each step again.
            columns["step"] = integers(attributes.column("step_num"))
        nameless = int(np.count_nonzero(kinds == len(self._metadata.names) - 1))
        return [
            Batch("SystemProfileEvents", table_of(columns)),
            Issue("unknown_name", "warning", "Events have an id that has no name.", nameless),
            Issue(
                "negative_duration",
                "warning",
                "Events that end before they start have an unknown end.",
                int(is_negative.sum()),
            ),
            Issue("skipped_stat", "info", "Binary or nameless stats are not kept.", skipped),
        ]


def _times(events: pa.StructArray, base: Integers) -> tuple[dict[str, pa.Array], Flags]:
    """Both ends are rounded down. Rounding the duration could push a child out of its parent."""
    offset, offset_rest = np.divmod(to_numpy(events.field("offset_ps")), 1000)
    length, length_rest = np.divmod(to_numpy(events.field("duration_ps")), 1000)
    start, duration = base + offset, length + (offset_rest + length_rest) // 1000
    has_offset, is_negative = flags(events.field("num_occurrences").is_null()), length < 0
    return {
        "start_ts": to_arrow(start, has_offset),
        "end_ts": to_arrow(start + duration, has_offset & ~is_negative),
        "duration_ns": to_arrow(duration, ~is_negative),
    }, is_negative


def _name_column(names: pa.Array, kinds: Integers) -> pa.Array:
    """Make a dictionary of only the names in use. The last name stands for NULL."""
    used = np.bincount(kinds, minlength=len(names)) > 0
    used[-1] = False
    codes = to_arrow((np.cumsum(used) - 1).astype(np.int32)[kinds], used[kinds])
    return pa.DictionaryArray.from_arrays(codes, names.filter(to_arrow(used)), safe=False)
