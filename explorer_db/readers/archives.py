"""Unpacks a tar or zip archive, under names of our own."""

import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from explorer_db.errors import InputError
from explorer_db.readers.files import InputFile, as_text

MAX_MEMBERS = 100_000
MAX_EXPANSION = 500
"""How many times its own size an archive may unpack to, once past `FREE_BYTES`."""
FREE_BYTES = 256 << 20

_SUFFIXES = (".tar", ".tgz", ".zip")


def is_archive(file: InputFile) -> bool:
    """Tell a tar or zip archive by its content. Zip files such as checkpoints are left shut."""
    if file.head[257:262] == b"ustar":
        return True
    other = (".pt", ".pth", ".npz", ".whl", ".jar", ".xlsx", ".docx", ".pptx", ".ods")
    return file.head.startswith(b"PK\x03\x04") and not file.name.endswith(other)


def unpack(archive: InputFile, scratch: Path) -> list[InputFile]:
    """Copy the regular files of an archive into `scratch`. Links are never followed."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    stem = PurePosixPath(archive.name).stem if archive.name.endswith(_SUFFIXES) else archive.name
    allowed = max(FREE_BYTES, archive.size * MAX_EXPANSION)
    files: list[InputFile] = []
    folders: dict[PurePosixPath, list[InputFile]] = {}
    for name, size, stream in _members(archive, scratch):
        allowed -= size
        if allowed < 0 or len(files) >= MAX_MEMBERS:
            raise InputError(
                f"{archive.shown} has over {MAX_MEMBERS:,} files or unpacks to over "
                f"{MAX_EXPANSION} times its size. If that is expected, unpack it first."
            )
        path = folder / str(len(files))
        with path.open("wb") as copy:
            while block := stream.read(1 << 20):
                copy.write(block)
        parts = as_text(name).replace("\\", "/").split("/")
        inner = PurePosixPath(*[part for part in parts if part not in ("", ".", "..")] or ["_"])
        relative = archive.relative.parent / stem / inner
        beside = folders.setdefault(inner.parent, [])
        file = InputFile(
            path, f"{archive.shown}/{inner}", relative, temporary=True, packed_with=beside
        )
        beside.append(file)
        files.append(file)
    return sorted(files, key=lambda file: file.shown)


def _members(archive: InputFile, scratch: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if archive.head.startswith(b"PK\x03\x04"):
        yield from _zip_members(archive, scratch)
        return
    with archive.open() as stream:
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content
            end = tar.offset
        # `tarfile` takes a cut between two members for the end, which is really a block of zeros.
        # Reading on also makes gzip test its checksum.
        while stream.read(1 << 20):
            pass
        if stream.tell() < end + tarfile.BLOCKSIZE:
            raise InputError(f"{archive.shown} is cut off. Copy it again.")


def _zip_members(archive: InputFile, scratch: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    try:
        with zipfile.ZipFile(archive.plain_path(scratch)) as zipped:
            for member in zipped.infolist():
                if not member.is_dir():
                    with zipped.open(member) as content:
                        yield member.filename, member.file_size, content
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive.shown} is cut off or damaged: {error}.") from None
    except RuntimeError as error:  # A password, or a compression method that Python lacks.
        raise InputError(f"{archive.shown} cannot be unpacked: {error}.") from None
