"""Decodes a plane's events, about a megabyte of them at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.decoder import decode
from explorer_db.codecs.protobuf.messages.xplane_pb2 import Events
from explorer_db.codecs.protobuf.wire import STRETCH_BYTES, Extent, Wire, WireError
from explorer_db.common.arrays import to_numpy
from explorer_db.readers.framework.planes import Plane


@dataclass(frozen=True)
class Stretch:
    """Events, and the index of each one's line."""

    events: pa.StructArray
    line: NDArray[np.int64]


def stretches(wire: Wire, plane: Plane) -> Iterator[Stretch]:
    """Yield the events in order. Long lines are cut, and short ones joined."""
    held: list[Stretch] = []
    size = 0
    for index, line in enumerate(plane.lines):
        for events, taken in _cut(wire, line.events):
            held.append(Stretch(events, np.full(len(events), index)))
            size += taken
            if size >= STRETCH_BYTES:
                yield _joined(held)
                held, size = [], 0
    if held:
        yield _joined(held)


def _joined(parts: list[Stretch]) -> Stretch:
    events = pa.concat_arrays([part.events for part in parts])
    lines = np.concatenate([part.line for part in parts])
    return Stretch(events, lines)


def _cut(wire: Wire, rest: Extent) -> Iterator[tuple[pa.StructArray, int]]:
    while rest:
        for find_end in (wire.likely_end, wire.certain_end):
            taken = Extent(rest.start, find_end(rest))
            if (events := _decoded(wire.read(taken))) is not None:
                break
        else:
            raise WireError(f"is damaged between bytes {taken.start:,} and {taken.end:,}")
        yield events, len(taken)
        rest = Extent(taken.end, rest.end)


def _decoded(data: bytes) -> pa.StructArray | None:
    bounds = pa.py_buffer(np.array([0, len(data)], np.int32))
    message = pa.Array.from_buffers(pa.binary(), 1, [None, bounds, pa.py_buffer(data)])
    try:
        line = decode(message, Events)
    except ValueError:
        return None
    if to_numpy(line["timestamp_ns"])[0]:  # Too late for the events before it.
        return None
    return line["events"].chunk(0).flatten()
