"""Streams a JSON file of any size as pieces of whole records, without parsing them.

The file is an object whose large values are arrays of records, or one such array.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from explorer_db.codecs.json.brackets import Brackets, Positions, find_brackets, spread
from explorer_db.errors import InputError
from explorer_db.io.files import HEAD_BYTES, InputFile

CHUNK_BYTES = 5 << 20
MAX_RECORD_BYTES = 32 << 20
MAX_DEPTH = 64

_FIRST_WINDOW = 1 << 16  # Most arrays are short, so the window starts small and grows.
# A log's last colour code, or a second byte-order mark, may end up on the JSON's first line.
_INDENT = rb"^(?:[ \t]|\x1b\[[0-9;]*[A-Za-z]|\xef\xbb\xbf)*+"
_LOG_OBJECT = rb'\{(?=[^\n{\[]*?"(?:level|msg|message)"\s*:)[^\n{\[]*\}\r?$'
_START = re.compile(
    rb'%b(?!%b)(\{\s*("|\}|\Z)|\[\s*(\{|\]|\Z))' % (_INDENT, _LOG_OBJECT), re.MULTILINE
)
_MORE_JSON = re.compile(rb'(?:\s*+(?=[,:"\]}]).*?|[^\n]*?)"\s*:', re.DOTALL)
_SCALAR = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[^\s",:\[\]{}]++(?=.)', re.DOTALL)
_NOT_SPACE = re.compile(rb"\S")
_SPACES = np.frombuffer(b" \t\r\n", np.uint8)


class CutOffError(InputError):
    """The text ends before the JSON does."""


@dataclass(frozen=True)
class Chunk:
    """Whole records of the array under `key`, with only white space between them.

    Record i is `text[bounds[i]:bounds[i + 1]]`. `offset` is where `text` starts in the file.
    """

    key: str
    text: bytes | bytearray
    bounds: Positions
    offset: int = 0

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def record(self, index: int) -> bytes:
        """Return the text of one record."""
        return bytes(self.text[self.bounds[index] : self.bounds[index + 1]])

    @classmethod
    def of(cls, key: str, records: Sequence[Any]) -> "Chunk":
        """Make a piece of a few records that are already parsed."""
        lines = [json.dumps(record).encode() + b"\n" for record in records]
        return cls(key, b"".join(lines), np.cumsum([0, *map(len, lines)]))


@dataclass(frozen=True)
class Value:
    """The text of a top-level value that is not an array of records."""

    key: str
    text: bytes


def walk(file: InputFile, *, counted: bool = True) -> Iterator[Chunk | Value]:
    """Yield the file's content in order. Log lines before and after the JSON are passed over."""
    with file.open_utf8(counted=counted) as stream:
        yield from Walker(stream, file.shown).document()


def look_ahead(file: InputFile, key: str) -> int | None:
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


class Walker:
    """Reads a stream through a buffer, and refuses whatever is not JSON."""

    def __init__(self, stream: IO[bytes], shown: str) -> None:
        self._stream = stream
        self._shown = shown
        self._buffer = bytearray()
        self._offset = 0

    def document(self) -> Iterator[Chunk | Value]:
        """Yield the content in order."""
        if self._opening() == b"[":
            yield from self._records("")
        elif self._peek() == b"}":
            self._take(1)
        else:
            yield from self._member()
            while self._expect(b",}") == b",":
                yield from self._member()
        self._refuse_another()

    def _opening(self) -> bytes:
        self._fill(HEAD_BYTES)
        start = _START.search(self._buffer, 0, HEAD_BYTES)
        if start is None:
            raise InputError(f"{self._shown} is not JSON.")
        self._take(start.start(1))
        return self._expect(b"{[")

    def _refuse_another(self) -> None:
        """Log lines may follow the document, but nothing that would be lost with them."""
        self._fill(HEAD_BYTES)
        if _START.search(self._buffer):
            raise self._error("a second JSON document follows the first; save each in its own file")
        if _MORE_JSON.match(self._buffer, 0, HEAD_BYTES):
            raise self._error("a stray bracket has closed the document, and more of it follows")

    def _member(self) -> Iterator[Chunk | Value]:
        if self._peek() != b'"':
            raise self._error("a key was expected")
        try:
            key = json.loads(self._scalar().decode(errors="replace"))
        except ValueError:
            raise self._error("a key is not valid JSON") from None
        key = key.encode(errors="replace").decode()
        self._expect(b":")
        first = self._peek()
        self._fill(4096)
        if re.match(rb"\[\s*\{", self._buffer):
            self._take(1)
            yield from self._records(key)
        else:
            yield Value(key, self._container() if first in b"[{" else self._scalar())

    def _records(self, key: str) -> Iterator[Chunk]:
        """Yield an array's records, from just inside its opening bracket."""
        window = min(_FIRST_WINDOW, CHUNK_BYTES)
        while self._peek() != b"]":
            if self._peek() != b"{":
                raise self._error(f"a record of {key!r} was expected")
            starts, ends = self._whole_values(window)
            window = min(window * 8, CHUNK_BYTES)
            yield self._piece(key, starts, ends)
            if self._expect(b",]") == b"]":
                return
        self._take(1)

    def _piece(self, key: str, starts: Positions, ends: Positions) -> Chunk:
        offset = self._offset
        text = self._take(int(ends[-1]))
        view = np.frombuffer(text, np.uint8)
        between = spread(ends[:-1], starts[1:])
        commas = between[~np.isin(view[between], _SPACES)]
        # Exactly one comma lies between two records, and nothing else.
        wrong = np.diff(np.searchsorted(commas, starts)) != 1
        if not wrong.any():
            wrong = (view[commas] != ord(",")) | (view[starts[1:]] != ord("{"))
        if wrong.any():
            at = offset + int(ends[wrong.argmax()])
            raise self._error(f"a comma and a record of {key!r} were expected", at)
        view[commas] = ord("\n")
        return Chunk(key, text, np.append(starts, len(text)), offset)

    def _container(self) -> bytes:
        _, ends = self._whole_values(_FIRST_WINDOW)
        return bytes(self._take(int(ends[0])))

    def _whole_values(self, window: int) -> tuple[Positions, Positions]:
        """Find the objects and arrays that lie side by side at the start of the buffer."""
        while True:
            self._fill(window)
            found = self._brackets(window)
            closed = np.flatnonzero(found.depths < 0)
            stop = closed[0] if len(closed) else len(found.depths)
            positions, opens, depths = (
                found.positions[:stop],
                found.opens[:stop],
                found.depths[:stop],
            )
            if depths.max() > MAX_DEPTH:
                raise self._error(f"values nest more than {MAX_DEPTH} deep")
            ends = positions[depths == 0] + 1
            if len(ends):
                return positions[opens & (depths == 1)][: len(ends)], ends
            window = self._wider(window)

    def _brackets(self, window: int) -> Brackets:
        """Scan a copy: a view that a profiler such as Dask's holds on to would pin the buffer."""
        return find_brackets(np.frombuffer(self._buffer[:window], np.uint8))

    def _scalar(self) -> bytes:
        window = _FIRST_WINDOW
        if self._peek() in b",:]}":
            raise self._error("a value was expected")
        while not (found := _SCALAR.match(self._buffer)):
            window = self._wider(window)
        return bytes(self._take(found.end()))

    def _wider(self, window: int) -> int:
        """Widen a window that held no whole value."""
        self._fill(window + 1)
        if len(self._buffer) <= window:
            raise self._cut_off()
        if window >= MAX_RECORD_BYTES:
            raise self._error(f"one value is over {MAX_RECORD_BYTES >> 20} MB or is never closed")
        window = min(window * 4, MAX_RECORD_BYTES)
        self._fill(window)
        return window

    def _expect(self, symbols: bytes) -> bytes:
        if self._peek() not in symbols:
            raise self._error(" or ".join(repr(chr(s)) for s in symbols) + " was expected")
        return bytes(self._take(1))

    def _peek(self) -> bytes:
        """Pass over white space and return the next byte."""
        while not (found := _NOT_SPACE.search(self._buffer)):
            self._take(len(self._buffer))
            self._fill(_FIRST_WINDOW)
            if not self._buffer:
                raise self._cut_off()
        self._take(found.start())
        return bytes(self._buffer[:1])

    def _fill(self, size: int) -> None:
        while len(self._buffer) < size and (block := self._stream.read(size - len(self._buffer))):
            self._buffer += block

    def _take(self, size: int) -> bytearray:
        taken = self._buffer[:size]
        del self._buffer[:size]
        self._offset += size
        return taken

    def _error(self, cause: str, at: int | None = None) -> InputError:
        at = self._offset if at is None else at
        return InputError(f"{self._shown} cannot be read as JSON: at byte {at:,}, {cause}.")

    def _cut_off(self) -> InputError:
        return CutOffError(
            f"{self._shown} is cut off: it ends at byte {self._offset + len(self._buffer):,}, "
            "inside the JSON. Export or copy it again."
        )
