"""Lists the entries of a source root: a folder, a .tar.gz or a .zip."""

import gzip
import os
import stat
import tarfile
import zipfile
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

from explorer_db.errors import UsageError

MAX_FILE_BYTES = 4 * 2**20
MAX_ARCHIVE_BYTES = 4 * 2**30

Entry = tuple[str, Callable[[], bytes] | None]
"""A name, and a function that reads the start of the file. None unless it is a regular file."""

_GZIP, _ZIP = b"\x1f\x8b", b"PK"


def list_entries(root: Path) -> Generator[Entry]:
    """Yield every entry. An archive is recognised by its magic number."""
    if root.is_dir():
        return _folder(root)
    magic = read_head(root, 2) if root.is_file() else b""
    if magic not in (_GZIP, _ZIP):
        raise UsageError(f"The source root {root} is not a folder, .tar.gz or .zip.")
    return _tar(root) if magic == _GZIP else _zip(root)


def read_head(path: Path, size: int = MAX_FILE_BYTES + 1) -> bytes:
    """Return the start of a file."""
    with path.open("rb") as file:
        return file.read(size)


def _folder(root: Path) -> Generator[Entry]:
    """Links are not followed: what they lead to inside the root is found under its own name."""
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(root / folder) as found:
                for entry in found:
                    name = folder + entry.name
                    if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                        pending.append(f"{name}/")
                    is_regular = entry.is_file(follow_symlinks=False)
                    yield name, partial(read_head, Path(entry.path)) if is_regular else None
        except PermissionError:
            if not folder:
                raise


class _BoundedGzip(gzip.GzipFile):
    """tarfile reads a header whole, however large it claims to be."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_FILE_BYTES + 1:
            raise tarfile.ReadError("a header is too large")
        return super().read(size)


def _tar(path: Path) -> Generator[Entry]:
    with _BoundedGzip(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:

        def read(member: tarfile.TarInfo) -> bytes:
            stream.seek(member.offset_data)
            return stream.read(min(member.size, MAX_FILE_BYTES + 1))

        for member in archive:
            if member.offset_data + member.size > MAX_ARCHIVE_BYTES:
                raise tarfile.ReadError(f"it unpacks to over {MAX_ARCHIVE_BYTES // 2**30} GiB")
            is_regular = member.isfile() and not member.issparse()
            yield member.name, partial(read, member) if is_regular else None


def _zip(path: Path) -> Generator[Entry]:
    with zipfile.ZipFile(path) as archive:

        def read(member: zipfile.ZipInfo) -> bytes:
            # zipfile puts no bound on what the other methods unpack at once.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("only the deflate method is supported")
            with archive.open(member) as file:
                return file.read(MAX_FILE_BYTES + 1)

        for member in archive.infolist():
            is_regular = not (member.is_dir() or stat.S_ISLNK(member.external_attr >> 16))
            yield member.filename, partial(read, member) if is_regular else None
