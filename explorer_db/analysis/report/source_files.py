"""Finds the source files that a trace names, in a folder or an archive.

A trace holds the paths of another machine, so a file is matched by the longest suffix of its path.
Nothing outside the root is read, and nothing is written.
"""

import gzip
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from explorer_db.analysis.templates import counted
from explorer_db.errors import InputError, NotFoundError, UsageError

MAX_FILE_BYTES = 4 * 2**20
MAX_ENTRIES = 500_000
MAX_ARCHIVE_BYTES = 4 * 2**30

RECORDED_FUNCTIONS = """
    SELECT DISTINCT name AS trace, file_path, fully_qualified_function_name AS function
    FROM KernelStackFrames JOIN Trace USING (trace_id) WHERE function IS NOT NULL
"""
"""A query for the functions that each trace saw in each file."""

_FAILURES = (OSError, EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_GZIP, _ZIP = b"\x1f\x8b", b"PK"

# A name, and what reads the start of it: None for anything but a plain file.
_Entry = tuple[str, Callable[[], bytes] | None]


@dataclass(frozen=True)
class SourceFile:
    """The `lines` of the file called `name` in the root, or else the `problem`."""

    name: str | None = None
    lines: Sequence[str] = ()
    problem: str | None = None


class SourceRoot:
    """A folder, .tar.gz or .zip of source code. It is checked at once, and searched later."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            raise NotFoundError(f"The source root {path} does not exist.")
        with self._entries() as entries:
            next(entries, None)

    def find(self, paths: Collection[str]) -> dict[str, SourceFile]:
        """Return the file for each path of a trace."""
        claims: dict[str, tuple[int, dict[str, SourceFile]]] = {}
        # A folder's own name may be the part of a path that tells two files apart.
        above = (self._path.resolve().name,) if self._path.is_dir() else ()
        by_name = defaultdict(list)
        for path in paths:
            by_name[_parts(path)[-1:]].append(path)
        with self._entries() as entries:
            for count, (name, read) in enumerate(entries):
                if count >= MAX_ENTRIES:
                    raise UsageError(
                        f"The source root {self._path} has over {MAX_ENTRIES:,} entries. "
                        "Name a smaller one."
                    )
                if read is None or ".." in (parts := _parts(name)):
                    continue
                file = None
                for path in by_name.get(parts[-1:], ()):
                    length = _shared_suffix((*above, *parts), _parts(path))
                    if path not in claims or length > claims[path][0]:
                        claims[path] = (length, {})
                    # Two rivals are enough to tell that the match is ambiguous.
                    if length == claims[path][0] and len(claims[path][1]) < 2:
                        file = file or _source("/".join(parts), read)
                        claims[path][1]["/".join(parts)] = file
        return {path: _chosen(path, claims) for path in paths}

    @contextmanager
    def _entries(self) -> Iterator[Iterator[_Entry]]:
        try:
            with closing(self._lister()(self._path)) as entries:
                yield entries
        except _FAILURES as error:
            raise InputError(f"The source root {self._path} cannot be read: {error}.") from error

    def _lister(self) -> Callable[[Path], Generator[_Entry]]:
        if self._path.is_dir():
            return _folder
        start = _start(self._path, 2) if self._path.is_file() else b""
        if start not in (_GZIP, _ZIP):
            raise UsageError(f"The source root {self._path} is not a folder, .tar.gz or .zip.")
        return _tar if start == _GZIP else _zip


def checked(file: SourceFile, numbers: Collection[int], functions: Collection[str]) -> SourceFile:
    """Return a file without its text if it cannot hold the lines and functions that ran."""
    if file.problem is None and (sign := _mismatch(file, numbers, functions)):
        return SourceFile(problem=f"{file.name} {sign}, so it is another file or version")
    return file


def _mismatch(file: SourceFile, numbers: Collection[int], functions: Collection[str]) -> str | None:
    if (last := max(numbers, default=0)) > len(file.lines):
        return f"has {counted(len(file.lines), 'line')} and the trace names line {last:,}"
    comment = ("#",) if str(file.name).endswith(".py") else ()
    for number in sorted(set(numbers) - {0}):
        if not (text := file.lines[number - 1].strip()) or text.startswith(comment):
            return f"has no code on line {number:,}, which the trace names"
    # One is enough, as a decorator lends its function the name of another file's.
    names = sorted(filter(str.isidentifier, {name.rpartition(".")[2] for name in functions}))
    if names and set(re.findall(r"\w+", "\n".join(file.lines))).isdisjoint(names):
        return f"lacks the function {names[0]}, which the trace names"
    return None


def _chosen(path: str, claims: dict[str, tuple[int, dict[str, SourceFile]]]) -> SourceFile:
    if path not in claims:
        return SourceFile(problem="it is not in the source root")
    length, files = claims[path]
    if len(files) > 1:
        return SourceFile(problem=f"{' and '.join(sorted(files))} match it equally well")
    [(name, file)] = files.items()
    for other, (other_length, other_files) in claims.items():
        if _parts(other) != _parts(path) and name in other_files and other_length >= length:
            return SourceFile(problem=f"its best match, {name}, fits {other} at least as well")
    return file


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", "."))


def _shared_suffix(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _source(name: str, read: Callable[[], bytes]) -> SourceFile:
    name = os.fsencode(name).decode(errors="replace")
    try:
        content = read()
    except (*_FAILURES, RuntimeError) as error:
        return SourceFile(problem=f"{name} cannot be read ({error})")
    if len(content) > MAX_FILE_BYTES:
        return SourceFile(problem=f"{name} is over {MAX_FILE_BYTES // 2**20} MiB")
    if b"\0" in content:
        return SourceFile(problem=f"{name} is not text")
    # Bytes split where Python's compiler does. Text would split at a form feed too.
    return SourceFile(name, [line.decode("utf-8-sig", "replace") for line in content.splitlines()])


def _start(path: Path, size: int = MAX_FILE_BYTES + 1) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _folder(root: Path) -> Generator[_Entry]:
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
                    is_plain = entry.is_file(follow_symlinks=False)
                    yield name, partial(_start, Path(entry.path)) if is_plain else None
        except PermissionError:
            if not folder:
                raise


class _BoundedGzip(gzip.GzipFile):
    """tarfile reads a header whole, however large it claims to be."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_FILE_BYTES + 1:
            raise tarfile.ReadError("a header is too large")
        return super().read(size)


def _tar(path: Path) -> Generator[_Entry]:
    with _BoundedGzip(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:

        def read(member: tarfile.TarInfo) -> bytes:
            stream.seek(member.offset_data)
            return stream.read(min(member.size, MAX_FILE_BYTES + 1))

        for member in archive:
            if member.offset_data + member.size > MAX_ARCHIVE_BYTES:
                raise tarfile.ReadError(f"it unpacks to over {MAX_ARCHIVE_BYTES // 2**30} GiB")
            is_plain = member.isfile() and not member.issparse()
            yield member.name, partial(read, member) if is_plain else None


def _zip(path: Path) -> Generator[_Entry]:
    with zipfile.ZipFile(path) as archive:

        def read(member: zipfile.ZipInfo) -> bytes:
            # zipfile puts no bound on what the other methods unpack at once.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("only the deflate method is supported")
            with archive.open(member) as file:
                return file.read(MAX_FILE_BYTES + 1)

        for member in archive.infolist():
            is_plain = not (member.is_dir() or stat.S_ISLNK(member.external_attr >> 16))
            yield member.filename, partial(read, member) if is_plain else None
