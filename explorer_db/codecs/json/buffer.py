"""The read buffer under the JSON reader."""

import re
from io import BufferedIOBase
from typing import IO, cast

from explorer_db.errors import InputError

MAX_VALUE_BYTES = 32 << 20
MAX_DEPTH = 64
MIN_WINDOW = 1 << 12

_MIN_READ = 1 << 13
_NOT_SPACE = re.compile(rb"\S")


class DamageError(Exception):
    """There is no one way to read the text."""


class TruncatedError(DamageError):
    """The text ends within a value."""


class Buffer:
    """`data` holds the bytes that are read and not yet taken, from `offset` in the stream.

    A truncated gzip stream gives all that precedes the cut, and then sets `eof_error`.
    """

    def __init__(self, stream: IO[bytes], shown: str) -> None:
        self.data = bytearray()
        self.offset = 0
        self.at_eof = False
        self.eof_error: EOFError | None = None
        self.shown = shown
        self._stream = cast("BufferedIOBase", stream)

    def fill(self, size: int) -> None:
        """Read until `data` has this size, or the stream ends."""
        while len(self.data) < size and not self.at_eof:
            try:
                block = self._stream.read1(max(size - len(self.data), _MIN_READ))
            except EOFError as error:
                block, self.eof_error = b"", error
            self.data += block
            self.at_eof = not block

    def take(self, size: int) -> bytearray:
        """Remove the first bytes and return them."""
        taken = self.data[:size]
        del self.data[:size]
        self.offset += size
        return taken

    def peek(self) -> bytes:
        """Skip white space and return the next byte."""
        while not (found := _NOT_SPACE.search(self.data)):
            self.take(len(self.data))
            self.fill(1)
            if not self.data:
                raise TruncatedError
        self.take(found.start())
        return bytes(self.data[:1])

    def has_more(self, window: int) -> bool:
        """Tell whether the stream goes on after a window."""
        self.fill(window + 1)
        return len(self.data) > window

    def widen(self, window: int) -> int:
        """Return a larger window, filled, in place of one that held no whole value."""
        if not self.has_more(window):
            raise TruncatedError
        if window >= MAX_VALUE_BYTES:
            raise self.error(f"one value is over {MAX_VALUE_BYTES >> 20} MB or is never closed")
        window = min(window * 4, MAX_VALUE_BYTES)
        self.fill(window)
        return window

    def error(self, cause: str) -> InputError:
        """Return an error at the current position."""
        return InputError(f"{self.shown} cannot be read as JSON: at byte {self.offset:,}, {cause}.")
