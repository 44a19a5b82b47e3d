"""An input file, wherever it came from and however it was saved."""

import codecs
import gzip
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from explorer_db.io.encoding import encoding_of

HEAD_BYTES = 64 * 1024
"""How much of a file is looked at to recognise it."""

_GZIP = b"\x1f\x8b\x08"


@dataclass(eq=False)
class InputFile:
    """One file of a capture.

    `path` holds the bytes. `shown` is what a person is told: the path, running through the archive
    if there is one. `relative` is its place within what was given, and names the trace.
    `temporary` marks a copy that is gone after the ingest. For a member of an archive,
    `packed_with` holds the members of its folder. A companion was not named, but lies beside a
    file that was, and is read only if it belongs to that one.
    """

    path: Path
    shown: str
    relative: PurePosixPath
    temporary: bool = False
    on_read: Callable[[int], None] | None = field(default=None, repr=False)
    packed_with: Sequence["InputFile"] | None = field(default=None, repr=False)
    is_companion: bool = False

    @cached_property
    def size(self) -> int:
        """The size on disk."""
        return self.path.stat().st_size

    @cached_property
    def gzipped(self) -> bool:
        """Whether the bytes on disk are a gzip stream."""
        with self.path.open("rb") as stream:
            return stream.read(len(_GZIP)) == _GZIP

    @property
    def name(self) -> str:
        """The file's name, without `.gz`."""
        return self.relative.name.removesuffix(".gz")

    @property
    def folder(self) -> str:
        """A key that files lying side by side share."""
        return self.shown.removesuffix(self.relative.name)

    @property
    def trace_name(self) -> str:
        """The name for a trace held by this file alone."""
        return str(self.relative.with_name(PurePosixPath(self.name).stem or self.relative.name))

    @cached_property
    def head(self) -> bytes:
        """The first bytes, decompressed. Of a gzip stream that is cut, those before the cut."""
        head = b""
        try:
            with self.open(counted=False) as stream:
                while block := cast("io.BufferedIOBase", stream).read1(HEAD_BYTES - len(head)):
                    head += block
        except EOFError:
            if not head:
                raise
        return head

    @cached_property
    def encoding(self) -> str:
        """The text encoding."""
        return encoding_of(self.head)

    @cached_property
    def text_head(self) -> str:
        """The first bytes, as text."""
        return self.head.decode(self.encoding, errors="replace")

    def siblings(self) -> list["InputFile"]:
        """Return the other files of its folder, on disk or in its archive, given or not."""
        if self.packed_with is not None:
            return [file for file in self.packed_with if file is not self]
        try:
            paths = sorted(path for path in self.path.parent.iterdir() if path != self.path)
        except PermissionError:  # A folder may let a file be read, and yet not be listed.
            return []
        return [
            InputFile(path, self.folder + name, self.relative.with_name(name))
            for path in paths
            if os.path.isfile(path) and (name := as_text(path.name))  # noqa: PTH113 (never raises)
        ]

    def forget_head(self) -> None:
        """Free the first bytes, which would add up over a folder of many files."""
        self.__dict__.pop("head", None)
        self.__dict__.pop("text_head", None)

    @contextmanager
    def open(self, *, counted: bool = True) -> Iterator[IO[bytes]]:
        """Stream the bytes, decompressed. A counted read moves the progress display."""
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
            if counted and self.on_read:
                stream = io.BufferedReader(_Counted(stream, self.on_read))
            if self.gzipped:
                stream = cast("IO[bytes]", stack.enter_context(gzip.GzipFile(fileobj=stream)))
            yield stream

    @contextmanager
    def open_utf8(self, *, counted: bool = True) -> Iterator[IO[bytes]]:
        """Stream the text as UTF-8 without a byte-order mark."""
        with self.open(counted=counted) as stream:
            if self.encoding == "utf-8-sig":
                stream.read(len(codecs.BOM_UTF8))
            if self.encoding.startswith("utf-8"):
                yield stream
            else:
                yield io.BufferedReader(_Recoded(stream, self.encoding))

    def plain_path(self, scratch: Path) -> Path:
        """Return a path with the decompressed bytes: the file itself, or a copy in `scratch`."""
        if not self.gzipped:
            return self.path
        with self.open() as stream, tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
        return Path(copy.name)


def as_text(name: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8, so that names stay distinct."""
    return os.fsencode(name).decode(errors="backslashreplace")


class _Counted(io.RawIOBase):
    """Reports the number of bytes of each read."""

    def __init__(self, stream: IO[bytes], on_read: Callable[[int], None]) -> None:
        self._stream = cast("io.BufferedReader", stream)
        self._on_read = on_read

    def tell(self) -> int:
        return self._stream.tell()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._on_read(count)
        return count


class _Recoded(io.RawIOBase):
    """Turns a stream in another encoding into UTF-8."""

    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, newline="")
        self._pending = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._pending or self._text.read(len(buffer)).encode()
        given, self._pending = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(given)] = given
        return len(given)
