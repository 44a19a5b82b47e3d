"""Streams a JSON document of any size as chunks of whole records, without parsing them.

The document is an object whose large values are arrays of records, or one such array. A bracket
scan takes each run of records that are one comma apart. What stops it is refused or, if the format
gives a `Recovery`, repaired or skipped and counted.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from explorer_db.codecs.json.brackets import Brackets, Positions, find_brackets, spread
from explorer_db.codecs.json.buffer import MAX_DEPTH, MIN_WINDOW, Buffer, TruncatedError
from explorer_db.codecs.json.repair import KEY, Landmarks, Text, repair_next, skip_commas
from explorer_db.errors import InputError
from explorer_db.io.files import HEAD_BYTES, InputFile

CHUNK_BYTES = 5 << 20

_FIRST_CHUNK_BYTES = 1 << 16  # Detection reads no further, and field types are inferred from it.
_MAX_WINDOW = 1 << 20
# A log's last colour code, or a second byte-order mark, may end up on the JSON's first line.
_INDENT = rb"^(?:[ \t]|\x1b\[[0-9;]*[A-Za-z]|\xef\xbb\xbf)*+"
_LOG_OBJECT = rb'\{(?=[^\n{\[]*?"(?:level|msg|message)"\s*:)[^\n{\[]*\}\r?$'
_START = re.compile(
    rb'%b(?!%b)(\{\s*("|\}|\Z)|\[\s*(\{|\]|\Z))' % (_INDENT, _LOG_OBJECT), re.MULTILINE
)
_MORE_JSON = re.compile(rb'(?:\s*+(?=[,:"\]}]).*?|[^\n]*?)"\s*:', re.DOTALL)
_SCALAR = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[^\s",:\[\]{}]++(?=.)', re.DOTALL)
_TRUNCATED_KEY = re.compile(rb'"(?:[^"\\]++|\\.)*+(?:\\|"\s*+)?\Z', re.DOTALL)
_RECORD_ARRAY = re.compile(rb"\[\s*\{")
_ARRAY_END = re.compile(rb'(?<=\})\s*+\](?=\s*+(?:,\s*+"\w+"\s*:|\}?\s*+\Z))')
_IS_SPACE = np.isin(np.arange(256), list(b" \t\r\n"))


class CutOffError(InputError):
    """The text ends before the JSON does."""


@dataclass(frozen=True)
class Chunk:
    """Whole records of the array under `key`, with only white space between them.

    Record i is `text[bounds[i]:bounds[i + 1]]`, and starts at `offsets[i]` in the file. Its content
    is not checked, and may be damaged.
    """

    key: str
    text: Text
    bounds: Positions
    offsets: Positions

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def record(self, index: int) -> bytes:
        """Return the text of one record."""
        return bytes(self.text[self.bounds[index] : self.bounds[index + 1]])

    @classmethod
    def of(cls, key: str, records: Sequence[Any]) -> "Chunk":
        """Make a chunk of a few records that are already parsed."""
        lines = [json.dumps(record).encode() + b"\n" for record in records]
        bounds = np.cumsum([0, *map(len, lines)])
        return cls(key, b"".join(lines), bounds, bounds[:-1])


@dataclass(frozen=True)
class Value:
    """The text of a top-level value that is not an array of records."""

    key: str
    text: bytes


@dataclass(frozen=True)
class Recovery:
    """Asks for damage to be repaired or skipped, and added to `counts` by issue code.

    Only the array under `records_key` comes in chunks. After a top-level value that cannot be
    repaired, reading resumes at a match of `resume_key`.
    """

    records_key: str
    resume_key: re.Pattern[bytes]
    landmarks: Landmarks
    counts: Counter[str]


def read_json(file: InputFile, *, counted: bool = True) -> Iterator[Chunk | Value]:
    """Yield the content of a file in order, and refuse any damage."""
    with file.open_utf8(counted=counted) as stream:
        yield from JsonReader(stream, file.shown)


def find_integer(file: InputFile, key: str) -> int | None:
    """Return the integer under the first key of that name, at any depth, without parsing."""
    name = json.dumps(key).encode()
    pattern = re.compile(rb'\s*:\s*"?(\d{1,19})["\s,}]')
    with file.open_utf8(counted=False) as stream:
        text = b""
        while block := stream.read(1 << 20):
            text = text[-256:] + block
            at = text.find(name)
            if at >= 0 and (found := pattern.match(text, at + len(name))):
                return int(found[1])
    return None


class JsonReader:
    """Yields a document's content in order. Log lines before and after it are skipped.

    Without `chunk_bytes`, the chunks of each array start small and grow to `CHUNK_BYTES`.
    """

    def __init__(
        self,
        stream: IO[bytes],
        shown: str,
        recovery: Recovery | None = None,
        chunk_bytes: int | None = None,
    ) -> None:
        self._buffer = Buffer(stream, shown)
        self._recovery = recovery
        self._max_chunk = chunk_bytes or CHUNK_BYTES
        self._first_chunk = chunk_bytes or min(_FIRST_CHUNK_BYTES, CHUNK_BYTES)
        self._has_closed_array = False

    def __iter__(self) -> Iterator[Chunk | Value]:
        buffer = self._buffer
        try:
            yield from self._records("") if self._open() == b"[" else self._members()
            self._check_end()
        except TruncatedError:
            if self._recovery:
                self._recovery.counts[
                    "unfinished_file" if self._has_closed_array else "cut_off"
                ] += 1
            elif not buffer.eof_error:
                raise CutOffError(
                    f"{buffer.shown} is cut off: it ends at byte "
                    f"{buffer.offset + len(buffer.data):,}, inside the JSON. "
                    "Export or copy it again."
                ) from None
        if buffer.eof_error and not self._recovery:
            raise buffer.eof_error

    def _open(self) -> bytes:
        """Take the document's opening bracket."""
        buffer = self._buffer
        buffer.fill(HEAD_BYTES)
        start = _START.search(buffer.data, 0, HEAD_BYTES)
        if start is None:
            raise buffer.eof_error or InputError(f"{buffer.shown} is not JSON.")
        buffer.take(start.start(1))
        return bytes(buffer.take(1))

    def _check_end(self) -> None:
        """Log lines may follow the document, but nothing that would be lost with them."""
        buffer = self._buffer
        buffer.fill(HEAD_BYTES)
        if _START.search(buffer.data):
            raise buffer.error(
                "a second JSON document follows the first; save each in its own file"
            )
        if _MORE_JSON.match(buffer.data, 0, HEAD_BYTES):
            raise buffer.error("a stray bracket has closed the document, and more of it follows")

    def _members(self) -> Iterator[Chunk | Value]:
        is_first = True
        while self._has_next(b"}", is_first=is_first):
            key, is_first = self._key(), False
            if key is not None and self._is_record_array(key):
                self._buffer.take(1)
                yield from self._records(key)
            elif key is not None and (text := self._value()):
                yield Value(key, bytes(text))
            else:
                recovery = self._refuse_unless_recovering("a key and ':' were expected")
                self._skip_to(recovery.resume_key)
                recovery.counts["bad_value"] += 1
                is_first = True

    def _key(self) -> str | None:
        buffer, window = self._buffer, MIN_WINDOW
        buffer.fill(window)
        while _TRUNCATED_KEY.match(buffer.data, 0, window):
            window = buffer.widen(window)
        if not (found := KEY.match(buffer.data)):
            return None
        key = found[1].decode(errors="replace")
        try:
            key = json.loads(f'"{key}"').encode(errors="replace").decode()
        except ValueError:
            self._refuse_unless_recovering("a key is not valid JSON")
        buffer.take(found.end())
        return key

    def _is_record_array(self, key: str) -> bool:
        first = self._buffer.peek()
        if self._recovery:
            return first == b"[" and key == self._recovery.records_key
        self._buffer.fill(MIN_WINDOW)
        return bool(_RECORD_ARRAY.match(self._buffer.data))

    def _records(self, key: str) -> Iterator[Chunk]:
        """Yield an array's records, from just inside its opening bracket."""
        buffer, pending = self._buffer, _ChunkBuilder(key)
        limit, window, is_first = self._first_chunk, _FIRST_CHUNK_BYTES, True
        try:
            while self._has_next(b"]", is_first=is_first, is_bare_array=not key):
                start = buffer.offset
                is_taken = self._scan(min(window, limit - pending.size), pending)
                is_first = not (is_taken or self._one_record(pending))
                # After damage the window is small, so that a scan that fails wastes little.
                window = max(MIN_WINDOW, min((buffer.offset - start) * 4, _MAX_WINDOW))
                if pending.size >= limit:
                    yield from pending.flush()
                    limit = min(limit * 8, self._max_chunk)
        except (TruncatedError, InputError):
            yield from pending.flush()
            raise
        self._has_closed_array = True
        yield from pending.flush()

    def _has_next(self, closer: bytes, *, is_first: bool, is_bare_array: bool = False) -> bool:
        """Take the comma before the next member, or else the closing bracket."""
        buffer, commas = self._buffer, 0
        try:
            while buffer.peek() == b",":
                commas += buffer.take(skip_commas(buffer.data, 0)).count(b",")
        except TruncatedError:
            # A writer that appends to a bare array need not close it.
            if is_bare_array and self._recovery and not buffer.eof_error:
                return False
            raise
        is_closed = buffer.peek() == closer
        if commas != (not is_first and not is_closed):
            cause = (
                "a comma is out of place" if commas else f"',' or '{closer.decode()}' is missing"
            )
            self._refuse_unless_recovering(cause).counts["stray_comma"] += 1
        buffer.take(is_closed)
        return not is_closed

    def _scan(self, window: int, pending: "_ChunkBuilder") -> bool:
        """Take the records that one comma and another record follow. Tell whether there was one."""
        buffer = self._buffer
        if buffer.peek() != b"{":
            return False
        found = self._brackets(window)
        starts = found.positions[found.opens & (found.depths == 1)]
        ends = found.positions[~found.opens & (found.depths == 0)][: len(starts) - 1] + 1
        view = np.frombuffer(buffer.data, np.uint8)
        between = spread(ends, starts[1:])
        marks = between[~_IS_SPACE[view[between]]]
        before = np.searchsorted(marks, starts)
        is_valid = (np.diff(before) == 1) & (view[starts[1:]] == ord("{"))
        is_valid &= view[ends - 1] == ord("}")
        is_valid[is_valid] = view[marks[before[:-1][is_valid]]] == ord(",")
        count = len(is_valid) if is_valid.all() else int(is_valid.argmin())
        if not count:
            return False
        view[marks[: count - 1]] = ord("\n")
        del view  # A buffer that is viewed cannot shrink.
        offset = buffer.offset
        pending.add(self._take_nested(int(ends[count - 1]), found), starts[:count], offset)
        return True

    def _one_record(self, pending: "_ChunkBuilder") -> bool:
        """Take the next record, or skip to the one after it and return False."""
        offset = self._buffer.offset
        if self._buffer.peek() == b"{" and (text := self._value()):
            pending.add(text, np.zeros(1, np.int64), offset)
            return True
        recovery = self._refuse_unless_recovering(f"a record of {pending.key!r} was expected")
        self._skip_to(recovery.landmarks.record_start, _ARRAY_END)
        recovery.counts["bad_record"] += 1
        return False

    def _value(self) -> Text | None:
        """Take the next value. Return None if it is beyond repair."""
        buffer, window = self._buffer, MIN_WINDOW
        if self._recovery:
            if not (repaired := repair_next(buffer, self._recovery.landmarks)):
                return None
            buffer.take(repaired.end)
            self._recovery.counts.update(repaired.repairs)
            return repaired.text
        if buffer.peek() in b",:]}":
            raise buffer.error("a value was expected")
        buffer.fill(window)
        while True:
            if buffer.peek() in b"[{":
                found = self._brackets(window)
                if len(ends := found.positions[found.depths == 0]):
                    return self._take_nested(int(ends[0]) + 1, found)
            elif scalar := _SCALAR.match(buffer.data):
                return buffer.take(scalar.end())
            window = buffer.widen(window)

    def _brackets(self, window: int) -> Brackets:
        """Find the brackets in a window, up to the one that closes the enclosing value."""
        self._buffer.fill(window)
        # Scan a copy: a view that a profiler such as Dask's holds on to would pin the buffer.
        found = find_brackets(np.frombuffer(self._buffer.data[:window], np.uint8))
        end = next(iter(np.flatnonzero(found.depths < 0)), None)
        return Brackets(found.positions[:end], found.opens[:end], found.depths[:end])

    def _take_nested(self, size: int, found: Brackets) -> bytearray:
        if found.depths[: np.searchsorted(found.positions, size)].max() > MAX_DEPTH:
            raise self._buffer.error(f"values nest more than {MAX_DEPTH} deep")
        return self._buffer.take(size)

    def _skip_to(self, sought: re.Pattern[bytes], last: re.Pattern[bytes] | None = None) -> None:
        """Skip to the next match of `sought` or, if the file has none, of `last`."""
        buffer, window = self._buffer, 4 * MIN_WINDOW
        buffer.fill(window)
        while not (found := sought.search(buffer.data, 1)):
            if last and not buffer.has_more(window) and (found := last.search(buffer.data, 1)):
                break
            window = buffer.widen(window)
        buffer.take(found.start())

    def _refuse_unless_recovering(self, cause: str) -> Recovery:
        if self._recovery is None:
            raise self._buffer.error(cause)
        return self._recovery


class _ChunkBuilder:
    """Collects runs of records."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.size = 0
        self._runs: list[tuple[Text, Positions, Positions]] = []

    def add(self, text: Text, starts: Positions, offset: int) -> None:
        self._runs.append((text, starts + self.size, starts + offset))
        self.size += len(text)

    def flush(self) -> list[Chunk]:
        if not self._runs:
            return []
        texts, starts, offsets = zip(*self._runs, strict=True)
        bounds = np.concatenate([*starts, [self.size]])
        self._runs, self.size = [], 0
        return [Chunk(self.key, b"".join(texts), bounds, np.concatenate(offsets))]
