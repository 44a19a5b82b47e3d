"""Streams a file of protobuf messages, each after a 4-byte length, as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from google.protobuf.message import Message
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.decoder import decode
from explorer_db.codecs.protobuf.messages.system_pb2 import Event
from explorer_db.common.issues import Issue
from explorer_db.io.files import InputFile

BLOCK_BYTES = 8 << 20
MAX_RECORD_BYTES = 1 << 20
MAX_BAD_RECORDS = 100

PREFIX = 4
_CACHED_BYTES = 1 << 19  # So much stays in the processor's cache from one step to the next.
# Written over each length, this reads as an unknown field (2047, zero) of the message after it.
# The block is then a column of messages as it stands.
_PADDING = np.frombuffer(b"\xf8\x7f\x80\x00", np.uint8)


class Frames:
    """The records of one file. `count` and `issues` are complete once it has been iterated."""

    def __init__(self, file: InputFile, message: type[Message]) -> None:
        self.count = 0
        self._file = file
        self._message = message
        self._bad = 0
        self._stop: tuple[str, str, int] | None = None

    def __iter__(self) -> Iterator[pa.Table]:
        offset, rest = 0, b""
        with self._file.open() as stream:
            while not self._stop and len(block := _read_on(rest, stream)) > len(rest):
                bounds = _bounds(block)
                end = int(bounds[-1])
                rest = block[end:].tobytes()
                block[bounds[:-1, None] + np.arange(PREFIX)] = _PADDING
                buffers = [None, pa.py_buffer(bounds.astype(np.int32)), pa.py_buffer(block)]
                column = pa.Array.from_buffers(pa.binary(), len(bounds) - 1, buffers)
                for rows in self._decoded(column, offset + bounds):
                    self.count += len(rows)
                    yield rows
                offset += end
                if len(rest) >= PREFIX and not _is_length(_length_at(rest, 0)):
                    self._stop = self._stop or ("bad_length", "has an impossible length", offset)
        if rest:
            self._stop = self._stop or ("cut_off", "runs past the end of the file", offset)

    def issues(self, expected: int = 0) -> list[Issue]:
        """Say what was lost of the `expected` records."""
        issues = []
        if self._bad:
            message = "Records that are not valid protobuf were skipped."
            issues.append(self._loss("bad_record", message, self._bad))
        if self._stop:
            code, cause, at = self._stop
            message = f"A record {cause}, so it and any after it are lost. Copy the file again."
            lost = max(expected - self.count - self._bad, 1)
            issues.append(self._loss(code, message, lost, f"byte {at:,}"))
        return issues

    def _loss(self, code: str, message: str, count: int, location: str | None = None) -> Issue:
        of_events = self._message is Event
        shown = self._file.shown
        return Issue(code, "error", message, count, location, shown, loses_events=of_events)

    def _decoded(self, column: pa.Array, offsets: NDArray[np.int64]) -> Iterator[pa.Table]:
        """The decoder takes all or nothing, so bad records are found by halving."""
        if self._stop or not len(column):
            return
        try:
            rows = decode(column, self._message)
        except ValueError:
            if half := len(column) // 2:
                yield from self._decoded(column[:half], offsets)
                yield from self._decoded(column[half:], offsets[half:])
            elif self._bad < MAX_BAD_RECORDS:
                self._bad += 1
            else:
                self._stop = ("too_damaged", "is one bad record too many", int(offsets[0]))
        else:
            yield rows


def _read_on(rest: bytes, stream: Any) -> NDArray[np.uint8]:
    """Return `rest` and the stream's next block, which is read straight into place."""
    block = np.empty(len(rest) + BLOCK_BYTES, np.uint8)
    block[: len(rest)] = np.frombuffer(rest, np.uint8)
    return block[: len(rest) + stream.readinto(block[len(rest) :].data)]


def first_records(head: bytes) -> Iterator[bytes]:
    """Yield the whole records at the start of a file."""
    at = 0
    while _is_length(length := _length_at(head, at)) and at + PREFIX + length <= len(head):
        at += PREFIX + length
        yield head[at - length : at]


def _length_at(data: bytes | NDArray[np.uint8], at: int) -> int:
    return int.from_bytes(bytes(data[at : at + PREFIX]), "little")


def _is_length(length: int) -> bool:
    """Every record has a timestamp, so none is empty."""
    return 0 < length <= MAX_RECORD_BYTES


def _bounds(block: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return where each whole record starts, and where the last one ends.

    Only following the lengths from the start proves a boundary. Likely boundaries are found in
    bulk, so that the walk can take a whole run of them, each leading to the next, in one step.
    """
    starts, ends = _likely(block)
    run_ends = np.flatnonzero(ends != np.append(starts[1:], -1))
    found, at = [np.zeros(1, np.int64)], 0
    while True:
        index = np.searchsorted(starts, at)
        if index < len(starts) and starts[index] == at:
            found.append(ends[index : run_ends[np.searchsorted(run_ends, index)] + 1])
        elif _is_length(length := _length_at(block, at)) and at + PREFIX + length <= len(block):
            found.append(np.array([at + PREFIX + length]))
        else:
            return np.concatenate(found)
        at = int(found[-1][-1])


def _likely(block: NDArray[np.uint8]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Find lengths under 64 KB that have a field after them, and lead to another such length."""
    marks = np.empty(max(len(block) - PREFIX, 0), bool)
    for at in range(0, len(marks), _CACHED_BYTES):
        zero = block[at : at + _CACHED_BYTES + PREFIX] == 0
        np.greater(zero[2:-2] & zero[3:-1], zero[4:], out=marks[at : at + _CACHED_BYTES])
    starts = np.flatnonzero(marks)
    ends = starts + PREFIX + block[starts] + (block[starts + 1].astype(np.int64) << 8)
    leads_on = (ends < len(marks)) & (ends > starts + PREFIX)
    leads_on[leads_on] = marks[ends[leads_on]]
    return starts[leads_on], ends[leads_on]
