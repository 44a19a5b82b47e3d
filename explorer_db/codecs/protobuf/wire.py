"""Walks the outer fields of a protobuf file, and reads only the parts that are asked for."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass

MAX_FIELD_BYTES = 256 << 20
CHUNK_BYTES = 1 << 20

_HEADER_BYTES = 20  # A tag and a number.
_TAIL_BYTES = 4096
_EVENT_TAG = b"\x22"
_FIXED_SIZES = {1: 8, 5: 4}


@dataclass(frozen=True)
class Extent:
    """A range of the file's bytes."""

    start: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start


class WireError(ValueError):
    """The bytes are not what the format allows. The message continues the file's name."""


def varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the number at a position, and the position after it. IndexError if there is none."""
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise IndexError


class Wire:
    """An open file. Threads may share it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lock = threading.Lock()
        self.whole = Extent(0, os.fstat(descriptor).st_size)

    def read(self, extent: Extent) -> bytes:
        """Return the bytes of a range."""
        if len(extent) > MAX_FIELD_BYTES:
            raise WireError(f"has a record of over {MAX_FIELD_BYTES >> 20} MB")
        with self._lock:  # Windows has no pread.
            os.lseek(self._descriptor, extent.start, os.SEEK_SET)
            return os.read(self._descriptor, len(extent))

    def text(self, extent: Extent) -> str:
        """Return the text of a range."""
        return self.read(extent).decode(errors="replace")

    def fields(self, message: Extent) -> Iterator[tuple[int, int | Extent, int]]:
        """Yield each field's number, its signed value or its range, and where it ends."""
        at = message.start
        while at < message.end:
            header = self.read(Extent(at, min(at + _HEADER_BYTES, message.end)))
            try:
                tag, used = varint(header, 0)
                size = _FIXED_SIZES.get(tag & 7)
                value, used = varint(header, used) if size is None else (size, used)
            except IndexError:
                raise self._overrun(message, at) from None
            if tag < 8 or tag & 7 not in (0, 2, *_FIXED_SIZES):
                raise WireError(f"is damaged at byte {at:,}")
            end = at + used + (value if tag & 7 else 0)
            if end > message.end:
                raise self._overrun(message, at)
            signed = (value + 2**63) % 2**64 - 2**63
            yield tag >> 3, Extent(at + used, end) if tag & 7 else signed, end
            at = end

    def likely_end(self, events: Extent) -> int:
        """Guess where an event ends, about a chunk into these, without walking all before it.

        Following lengths from any byte that looks like an event's tag soon falls into step with the
        real events. Decoding proves the guess, as it fails on a chunk that ends inside an event.
        """
        if len(events) <= CHUNK_BYTES + _TAIL_BYTES:
            return events.end
        start = events.start + CHUNK_BYTES
        tail = self.read(Extent(start, start + _TAIL_BYTES))
        first = -1
        while (first := tail.find(_EVENT_TAG, first + 1, _TAIL_BYTES // 2)) >= 0:
            at, steps = first, 0
            while tail[at : at + 1] == _EVENT_TAG and at < _TAIL_BYTES - _HEADER_BYTES:
                try:
                    following = sum(varint(tail, at + 1))
                except IndexError:
                    break
                if steps > 2 and at > _TAIL_BYTES // 2:
                    return start + at
                at, steps = following, steps + 1
        return self.certain_end(events)

    def certain_end(self, events: Extent) -> int:
        """Find such an end by walking every event."""
        ends = (end for _, _, end in self.fields(events) if end - events.start >= CHUNK_BYTES)
        return next(ends, events.end)

    def _overrun(self, message: Extent, at: int) -> WireError:
        if message is self.whole:
            return WireError(f"is cut off: the record at byte {at:,} runs past its end")
        return WireError(f"is damaged at byte {at:,}")
