"""Decodes a plane's events, about a megabyte of them at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.decoder import decode
from explorer_db.codecs.protobuf.messages.xplane_pb2 import Events
from explorer_db.codecs.protobuf.wire import CHUNK_BYTES, Extent, Wire, WireError
from explorer_db.common.arrays import to_numpy
from explorer_db.readers.framework.xplane.planes import Plane


@dataclass(frozen=True)
class Chunk:
    """Events, and the index of each one's line."""

    events: pa.StructArray
    line: NDArray[np.int64]


def read_chunks(wire: Wire, plane: Plane) -> Iterator[Chunk]:
    """Yield the events in order. Long lines are split, and short ones joined."""
    pending: list[Chunk] = []
    size = 0
    for index, line in enumerate(plane.lines):
        for events, taken in _split(wire, line.events):
            pending.append(Chunk(events, np.full(len(events), index)))
            size += taken
            if size >= CHUNK_BYTES:
                yield _concat(pending)
                pending, size = [], 0
    if pending:
        yield _concat(pending)


def _concat(parts: list[Chunk]) -> Chunk:
    events = pa.concat_arrays([part.events for part in parts])
    lines = np.concatenate([part.line for part in parts])
    return Chunk(events, lines)


def _split(wire: Wire, rest: Extent) -> Iterator[tuple[pa.StructArray, int]]:
    while rest:
        for find_end in (wire.likely_end, wire.certain_end):
            taken = Extent(rest.start, find_end(rest))
            if (events := _decode(wire.read(taken))) is not None:
                break
        else:
            raise WireError(f"is damaged between bytes {taken.start:,} and {taken.end:,}")
        yield events, len(taken)
        rest = Extent(taken.end, rest.end)


def _decode(data: bytes) -> pa.StructArray | None:
    bounds = pa.py_buffer(np.array([0, len(data)], np.int32))
    message = pa.Array.from_buffers(pa.binary(), 1, [None, bounds, pa.py_buffer(data)])
    try:
        line = decode(message, Events)
    except ValueError:
        return None
    if to_numpy(line["timestamp_ns"])[0]:  # Too late for the events before it.
        return None
    return line["events"].chunk(0).flatten()
