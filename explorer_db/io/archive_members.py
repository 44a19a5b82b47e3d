"""Walks the members of a tar or zip archive, and refuses one that is cut off or damaged."""

import stat
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Literal, cast

from explorer_db.errors import InputError
from explorer_db.io.files import InputFile

ZIP_MAGIC = b"PK\x03\x04"
READ_BYTES = 1 << 20
"""The most that one read takes, and so the most that a tar member's header may hold."""

_ZIP_ENTRY = b"PK\x01\x02"
_ENCRYPTED, _UTF8 = 0x1, 0x800
_LINK_BYTES = 4096


@dataclass(frozen=True)
class Member:
    """An entry. A file's `content` lasts until the next is taken; a link has a `target`."""

    name: str
    kind: Literal["file", "hard link", "symbolic link", "other"]
    size: int = 0
    content: IO[bytes] | None = None
    target: str = ""


def members(archive: InputFile, scratch: Path) -> Iterator[Member]:
    """Yield every entry in the archive's order, folders included."""
    is_zip = archive.head.startswith(ZIP_MAGIC)
    with archive_errors(archive):
        yield from _zip_members(archive, scratch) if is_zip else _tar_members(archive)


@contextmanager
def archive_errors(archive: InputFile) -> Iterator[None]:
    """Turn what the libraries raise for a bad header or member into an `InputError`."""
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, ValueError, IndexError, RecursionError):
        raise InputError(f"{archive.shown} is cut off or damaged. Copy it again.") from None
    except NotImplementedError:
        raise InputError(
            f"{archive.shown} is damaged, or packed by a method that cannot be read. "
            "Unpack it first."
        ) from None


class _BoundedReader:
    """A stream for `tarfile`, which reads a header whole, however long that claims to be."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.tell = stream.tell
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * READ_BYTES:
            raise ValueError(size)
        self.last = self._stream.read(size)
        return self.last

    def seek(self, position: int) -> int:
        if position < self.tell() - 1:  # A negative size would have the walk go round for ever.
            raise ValueError(position)
        return self._stream.seek(position)


def _tar_members(archive: InputFile) -> Iterator[Member]:
    with archive.open(counted=False) as stream:
        bounded = _BoundedReader(stream)
        with tarfile.TarFile(fileobj=cast("IO[bytes]", bounded)) as tar:
            for entry in tar:
                if entry.size < 0:
                    raise ValueError(entry.size)
                if entry.isfile():
                    yield Member(entry.name, "file", entry.size, tar.extractfile(entry))
                elif entry.islnk():
                    yield Member(entry.name, "hard link", target=entry.linkname)
                elif entry.issym():
                    yield Member(entry.name, "symbolic link", target=entry.linkname)
                else:
                    yield Member(entry.name, "other")
            end = tar.offset
        # `tarfile` takes a cut or a bad header for the end, which is really zeros to the last byte.
        # Reading on also makes gzip test its checksum.
        if stream.tell() < end + tarfile.BLOCKSIZE:
            raise InputError(f"{archive.shown} is cut off. Copy it again.")
        for block in chain([bounded.last], iter(partial(stream.read, READ_BYTES), b"")):
            if block.count(0) < len(block):
                raise InputError(
                    f"{archive.shown} is damaged at byte {end:,}, or is several archives joined."
                )


def _zip_members(archive: InputFile, scratch: Path) -> Iterator[Member]:
    with zipfile.ZipFile(archive.plain_path(scratch)) as zipped:
        if min((entry.header_offset for entry in zipped.infolist()), default=None) != 0:
            raise zipfile.BadZipFile  # Its list lacks the member that the file starts with.
        for entry in zipped.infolist():
            if entry.flag_bits & _ENCRYPTED:
                raise InputError(f"{archive.shown} has a password. Unpack it first.")
            # A wrong length makes a comment swallow the entries after it.
            if _ZIP_ENTRY in entry.comment:
                raise zipfile.BadZipFile
            name = _zip_name(entry)
            with zipped.open(entry) as content:
                if name.endswith("/"):
                    yield Member(name, "other")
                elif stat.S_ISLNK(entry.external_attr >> 16):
                    target = content.read(_LINK_BYTES).decode(errors="replace")
                    yield Member(name, "symbolic link", target=target)
                else:
                    yield Member(name, "file", entry.file_size, content)


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """The zip tools of macOS and Linux write UTF-8 without saying so."""
    if not entry.flag_bits & _UTF8:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename
