"""Unpacks a tar or zip archive, into files with generated names."""

import os
import posixpath
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from explorer_db.errors import InputError
from explorer_db.io.archive_members import READ_BYTES, ZIP_MAGIC, archive_errors, members
from explorer_db.io.discovery import is_hidden
from explorer_db.io.files import InputFile, as_text

MAX_MEMBERS = 100_000
MAX_EXPANSION = 500
"""How many times its own size an archive may unpack to, once past `FREE_BYTES`."""
FREE_BYTES = 256 << 20

_SUFFIXES = (".tar", ".tgz", ".zip")


def is_archive(file: InputFile) -> bool:
    """Tell a tar or zip archive by its content. Zip files such as checkpoints are not unpacked."""
    if file.head[257:262] == b"ustar":
        return True
    other = (".pt", ".pth", ".npz", ".whl", ".jar", ".xlsx", ".docx", ".pptx", ".ods")
    return file.head.startswith(ZIP_MAGIC) and not file.name.endswith(other)


class ExtractionLimit:
    """What an archive may unpack to, together with the archives within it."""

    def __init__(self, archive: InputFile) -> None:
        self._bytes = max(FREE_BYTES, archive.size * MAX_EXPANSION)
        self._members = MAX_MEMBERS

    def count(self, size: int, shown: str) -> None:
        """Count one member, or refuse it."""
        self._bytes -= size
        self._members -= 1
        if self._bytes < 0:
            excess = f"unpacks to over {MAX_EXPANSION} times its size"
        elif self._members < 0:
            excess = f"has over {MAX_MEMBERS:,} files and folders"
        else:
            return
        raise InputError(f"{shown} {excess}. If that is expected, unpack it first.")


@dataclass
class Unpacked:
    """An archive's files, and the path and cause of each member that was skipped."""

    files: list[InputFile] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)


def unpack(archive: InputFile, scratch: Path, limit: ExtractionLimit) -> Unpacked:
    """Copy the files of an archive into `scratch`. No link is followed out of the archive."""
    copies, skipped = _extract(archive, scratch, limit)
    stem = PurePosixPath(archive.name).stem if archive.name.endswith(_SUFFIXES) else archive.name
    # What was packed may itself lie in a hidden folder, such as `.cache`.
    folders = [inner.parent.parts for inner in copies if not is_hidden(inner.name)]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (tuples)

    def is_wanted(inner: PurePosixPath) -> bool:
        return not any(map(is_hidden, (*inner.parts[shared:], inner.name)))

    unpacked = Unpacked()
    unpacked.skipped = [
        (f"{archive.shown}/{inner}", cause) for inner, cause in skipped if is_wanted(inner)
    ]
    by_folder: dict[PurePosixPath, list[InputFile]] = {}
    for inner in sorted(filter(is_wanted, copies), key=str):
        shown, relative = f"{archive.shown}/{inner}", archive.relative.parent / stem / inner
        beside = by_folder.setdefault(inner.parent, [])
        beside.append(
            InputFile(copies[inner], shown, relative, archive=archive, packed_with=beside)
        )
        unpacked.files.append(beside[-1])
    return unpacked


def _extract(
    archive: InputFile, scratch: Path, limit: ExtractionLimit
) -> tuple[dict[PurePosixPath, Path], list[tuple[PurePosixPath, str]]]:
    """Return the copy of each file by its name, and the names that are lost with their causes."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    copies: dict[PurePosixPath, Path] = {}
    skipped: list[tuple[PurePosixPath, str]] = []
    links: list[tuple[PurePosixPath, str]] = []
    for number, member in enumerate(members(archive, scratch)):
        inner = _safe_path(member.name)
        copy = copies.get(_safe_path(member.target)) if member.kind == "hard link" else None
        limit.count(copy.stat().st_size if copy else member.size, archive.shown)
        if member.content:
            copy = folder / str(number)
            with copy.open("wb") as stream, archive_errors(archive):
                shutil.copyfileobj(member.content, stream, READ_BYTES)
        if copy:
            if copies.get(inner, copy) != copy:
                skipped.append((inner, "is in the archive more than once. The last is read"))
            copies[inner] = copy
        elif member.kind != "other":
            links.append((inner, member.target))
    # What a symbolic link points at within the archive is read where it lies.
    held = {str(path) for inner in copies for path in (inner, *inner.parents)} if links else ()
    for inner, target in links:
        if posixpath.normpath(inner.parent / as_text(target)) not in held:
            skipped.append((inner, "is a link to a file that the archive lacks"))
    return copies, skipped


def _safe_path(name: str) -> PurePosixPath:
    """Return a member's name as a path that stays within the archive."""
    parts = as_text(name.replace("\\", "/").replace("\0", "_")).split("/")
    return PurePosixPath(*[part for part in parts if part not in ("", ".", "..")] or ["_"])
