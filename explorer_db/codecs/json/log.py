"""Finds and parses the JSON objects in a log, whatever lies between them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from explorer_db.codecs.json.buffer import MIN_WINDOW, Buffer
from explorer_db.codecs.json.repair import repair_next
from explorer_db.errors import InputError

_OBJECT = re.compile(rb'\{\s*"')
_BLOCK_BYTES = 1 << 16
_MAX_TOKEN = len(r"\ud83d\ude00")  # An error this near a window's end may be the window's doing.


@dataclass(frozen=True)
class ParseError:
    """Why an object is not JSON, and where. `before` is the object's text up to there."""

    cause: str
    place: str
    before: bytes


@dataclass(frozen=True)
class Entry:
    """A part of a log: an object with its `value`, the start of a broken one, or other text."""

    offset: int
    text: bytes
    value: dict[str, Any] | None = None
    repairs: frozenset[str] = frozenset()
    error: ParseError | None = None


class LogReader:
    """Yields a whole log as entries.

    With `repair`, an object is repaired where that takes no guess, and one that is beyond repair is
    searched for whole objects: a truncated line may seem to contain the next.
    """

    def __init__(self, stream: IO[bytes], shown: str, *, repair: bool) -> None:
        self._buffer = Buffer(stream, shown)
        self._repair = repair
        self._repairs: set[str] = set()
        self._decoder = json.JSONDecoder(parse_constant=self._constant)
        self._window = MIN_WINDOW
        self._line, self._column = 1, 1

    def __iter__(self) -> Iterator[Entry]:
        buffer = self._buffer
        while buffer.has_more(_BLOCK_BYTES) or buffer.data:
            found = _OBJECT.search(buffer.data)
            if found and not found.start():
                entry = self._object()
            else:
                size = found.start() if found else self._block_end()
                entry = Entry(buffer.offset, bytes(buffer.take(size)))
            self._line, self._column = self._position_after(entry.text)
            yield entry
        if buffer.eof_error:
            raise buffer.eof_error

    def _block_end(self) -> int:
        """Split other text neither within a key nor after an opening brace."""
        data = self._buffer.data
        end = max(data.rfind(b"{"), data.rfind(b","))
        return len(data) if self._buffer.at_eof or end <= 0 else end

    def _object(self) -> Entry:
        buffer, offset = self._buffer, self._buffer.offset
        value, size, cause = self._parse()
        text = bytes(buffer.data[:size])
        if value is not None:
            self._window = max(MIN_WINDOW, 2 * size)
            buffer.take(size)
            if not text.isascii():
                value = self._decoder.decode(text.decode(errors="replace"))
            return Entry(offset, text, value, frozenset(self._repairs))
        if self._repair and (repaired := self._repaired()):
            return repaired
        line, column = self._position_after(text)
        error = ParseError(cause, f"line {line:,}, column {column:,}", text)
        return Entry(offset, bytes(buffer.take(1 if self._repair else size)), error=error)

    def _parse(self) -> tuple[dict[str, Any] | None, int, str]:
        """Return the next object or None, the size of what is valid, and any error."""
        buffer, window = self._buffer, self._window
        buffer.fill(window)
        while True:
            self._repairs.clear()
            text = buffer.data[:window].decode(errors="surrogateescape")
            value, cause = None, ""
            try:
                value, end = self._decoder.raw_decode(text)
            except json.JSONDecodeError as error:
                end, cause = error.pos, error.msg.removesuffix(" at").removesuffix(" starting")
                is_short = end > len(text) - _MAX_TOKEN or cause.startswith("Unterminated")
                if is_short and buffer.has_more(window):
                    window = buffer.widen(window)
                    continue
            except RecursionError:
                raise InputError(f"{buffer.shown} holds JSON that nests too deeply.") from None
            except ValueError:
                if not self._repair:
                    raise buffer.error("an object has a number that is too long") from None
                end, cause = 1, "a number is too long"
            size = len(text[:end].encode(errors="surrogateescape"))
            return value, size, cause[:1].lower() + cause[1:]

    def _repaired(self) -> Entry | None:
        buffer, offset = self._buffer, self._buffer.offset
        if not (repaired := repair_next(buffer, None)):
            return None
        try:
            value = json.loads(repaired.text)
        except ValueError:  # A number is too long.
            return None
        return Entry(offset, bytes(buffer.take(repaired.end)), value, frozenset(repaired.repairs))

    def _constant(self, name: str) -> float | None:
        if not self._repair:
            return float(name)
        self._repairs.add("not_a_number")
        return None

    def _position_after(self, text: bytes) -> tuple[int, int]:
        lines = text.count(b"\n")
        width = len(text.rpartition(b"\n")[2].decode(errors="replace"))
        return self._line + lines, width + (1 if lines else self._column)
