"""Finds the source files that a trace names, in a folder or an archive.

A trace holds the paths of another machine, so a file is matched by the longest suffix of its path.
Nothing outside the root is read, and nothing is written.
"""

import os
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from explorer_db.analysis.report.source_entries import (
    MAX_FILE_BYTES,
    Entry,
    list_entries,
    read_head,
)
from explorer_db.analysis.results import Row
from explorer_db.analysis.templates import counted
from explorer_db.errors import InputError, NotFoundError, UsageError

MAX_ENTRIES = 500_000

RECORDED_FUNCTIONS = """
    SELECT DISTINCT
        name AS trace, file_path, fully_qualified_function_name AS function,
        function_line_number AS line
    FROM KernelStackFrames JOIN Trace USING (trace_id) WHERE function IS NOT NULL
"""
"""A query for the functions that each trace saw in each file."""

_DEF = re.compile(r"\s*def\s+(\w+)")
_FAILURES = (OSError, EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class SourceFile:
    """The `lines` of the file called `name` in the root, or else the `problem`."""

    name: str | None = None
    lines: Sequence[str] = ()
    problem: str | None = None
    fit: int = field(default=0, compare=False)
    """How many parts of the recorded path it matches."""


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
        matches = {path: match for path in paths if (match := self._in_place(path))}
        in_place = set(matches)
        # A folder's own name may be the part of a path that tells two files apart.
        above = (self._path.resolve().name,) if self._path.is_dir() else ()
        by_name = defaultdict(list)
        for path in set(paths) - in_place:
            by_name[_parts(path)[-1:]].append(path)
        with self._entries() as entries:
            for count, (name, read) in enumerate(entries if by_name else ()):
                if count >= MAX_ENTRIES and in_place:
                    # The others are a library's, and a match in part of the root proves nothing.
                    matches = {path: matches[path] for path in in_place}
                    break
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
                    if path not in matches or length > matches[path][0]:
                        matches[path] = (length, {})
                    # Two candidates are enough to tell that the match is ambiguous.
                    if length == matches[path][0] and len(matches[path][1]) < 2:
                        file = file or _source("/".join(parts), read)
                        matches[path][1]["/".join(parts)] = file
        return {path: _best_match(path, matches) for path in paths}

    def _in_place(self, path: str) -> tuple[int, dict[str, SourceFile]] | None:
        """Match a file that is still where it was captured, which needs no search."""
        root, file = self._path.resolve(), Path(path)
        with suppress(*_FAILURES):
            if file.is_relative_to(root) and file.resolve() == file and file.is_file():
                name = file.relative_to(root).as_posix()
                return len(file.parts), {name: _source(name, partial(read_head, file))}
        return None

    @contextmanager
    def _entries(self) -> Iterator[Iterator[Entry]]:
        try:
            with closing(list_entries(self._path)) as entries:
                yield entries
        except _FAILURES as error:
            raise InputError(f"The source root {self._path} cannot be read: {error}.") from error


def verify_source(file: SourceFile, numbers: Collection[int], frames: Sequence[Row]) -> SourceFile:
    """Return a file without its text if it cannot hold the lines and functions that ran.

    `frames` are its rows of `RECORDED_FUNCTIONS`.
    """
    if file.problem is None and (sign := _mismatch(file, numbers, frames)):
        return SourceFile(problem=f"{file.name} {sign}, so it is another file or version")
    return file


def _mismatch(file: SourceFile, numbers: Collection[int], frames: Sequence[Row]) -> str | None:
    if (last := max(numbers, default=0)) > len(file.lines):
        return f"has {counted(len(file.lines), 'line')} and the trace names line {last:,}"
    comment = ("#",) if str(file.name).endswith(".py") else ()
    for number in sorted(set(numbers) - {0}):
        if not (text := file.lines[number - 1].strip()) or text.startswith(comment):
            return f"has no code on line {number:,}, which the trace names"
    # One is enough, as a decorator lends its function the name of another file's.
    starts = {(frame["function"].rpartition(".")[2], frame["line"]) for frame in frames}
    names = sorted({name for name, _ in starts if name.isidentifier()})
    if names and set(re.findall(r"\w+", "\n".join(file.lines))).isdisjoint(names):
        return f"lacks the function {names[0]}, which the trace names"
    defined = [(n, found[1]) for n, text in enumerate(file.lines, 1) if (found := _DEF.match(text))]
    moved = sorted((name, line) for name, line in starts if line and name in dict(defined).values())
    if moved and not any(_starts_on(file, defined, *start) for start in moved):
        return f"does not have {moved[0][0]} on line {moved[0][1]:,}, as the trace does"
    return None


def _starts_on(file: SourceFile, defined: Sequence[tuple[int, str]], name: str, line: int) -> bool:
    """Python counts a function from its first decorator."""
    at, following = next((pair for pair in defined if pair[0] >= line), (0, None))
    return following == name and (at == line or file.lines[line - 1].lstrip().startswith("@"))


def _best_match(path: str, matches: dict[str, tuple[int, dict[str, SourceFile]]]) -> SourceFile:
    if path not in matches:
        return SourceFile(problem="it is not in the source root")
    length, files = matches[path]
    if len(files) > 1:
        return SourceFile(
            problem=f"{' and '.join(sorted(files))} match it equally well", fit=length
        )
    [(name, file)] = files.items()
    for other, (other_length, other_files) in matches.items():
        if _parts(other) != _parts(path) and name in other_files and other_length >= length:
            return SourceFile(problem=f"its best match, {name}, fits {other} at least as well")
    return replace(file, fit=length)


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
