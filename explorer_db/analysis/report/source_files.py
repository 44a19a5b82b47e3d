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
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from explorer_db.analysis.report.source_entries import MAX_FILE_BYTES, Entry, list_entries
from explorer_db.analysis.templates import counted
from explorer_db.errors import InputError, NotFoundError, UsageError

MAX_ENTRIES = 500_000

RECORDED_FUNCTIONS = """
    SELECT DISTINCT name AS trace, file_path, fully_qualified_function_name AS function
    FROM KernelStackFrames JOIN Trace USING (trace_id) WHERE function IS NOT NULL
"""
"""A query for the functions that each trace saw in each file."""

_FAILURES = (OSError, EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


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
        matches: dict[str, tuple[int, dict[str, SourceFile]]] = {}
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
                    if path not in matches or length > matches[path][0]:
                        matches[path] = (length, {})
                    # Two candidates are enough to tell that the match is ambiguous.
                    if length == matches[path][0] and len(matches[path][1]) < 2:
                        file = file or _source("/".join(parts), read)
                        matches[path][1]["/".join(parts)] = file
        return {path: _best_match(path, matches) for path in paths}

    @contextmanager
    def _entries(self) -> Iterator[Iterator[Entry]]:
        try:
            with closing(list_entries(self._path)) as entries:
                yield entries
        except _FAILURES as error:
            raise InputError(f"The source root {self._path} cannot be read: {error}.") from error


def verify_source(
    file: SourceFile, numbers: Collection[int], functions: Collection[str]
) -> SourceFile:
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


def _best_match(path: str, matches: dict[str, tuple[int, dict[str, SourceFile]]]) -> SourceFile:
    if path not in matches:
        return SourceFile(problem="it is not in the source root")
    length, files = matches[path]
    if len(files) > 1:
        return SourceFile(problem=f"{' and '.join(sorted(files))} match it equally well")
    [(name, file)] = files.items()
    for other, (other_length, other_files) in matches.items():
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
