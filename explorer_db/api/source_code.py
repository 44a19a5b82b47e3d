"""Finds the source files that a profile's instructions name."""

from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from explorer_db.analysis.report.source_files import (
    RECORDED_FUNCTIONS,
    SourceFile,
    SourceRoot,
    verify_source,
)
from explorer_db.api.profile import Profile
from explorer_db.errors import InputError, collected_warnings

_NO_ROOT = "there is no source code: upload it with the profile, or give `view` --source-root"
_MAX_LINES = 1_000_000

_lines_cache: WeakKeyDictionary[Profile, dict[str, set[int]]] = WeakKeyDictionary()


def check_source_roots(roots: Sequence[Path]) -> None:
    """Refuse a root that is neither a folder nor an archive."""
    for root in roots:
        SourceRoot(root)


def find_source_file(profile: Profile, path: str, roots: Sequence[Path]) -> SourceFile:
    """Return the file for a recorded path from the first root that has it, or else the problem."""
    # A file of the root that fits another of the trace's paths better is not this one.
    lines = _recorded_lines(profile) if roots else {}
    with collected_warnings():
        frames = profile.page_sql(RECORDED_FUNCTIONS, limit=_MAX_LINES).rows
    functions = [function for _, file, function in frames if file == path]
    found = [
        verify_source(_find(root, {path, *lines}, path), lines.get(path, ()), functions)
        for root in roots
    ]
    return min(found, key=lambda file: file.name is None, default=SourceFile(problem=_NO_ROOT))


def _find(root: Path, paths: set[str], path: str) -> SourceFile:
    """A damaged archive must not hide what the other roots have."""
    try:
        return SourceRoot(root).find(paths)[path]
    except InputError as error:
        return SourceFile(problem=str(error))


def _recorded_lines(profile: Profile) -> dict[str, set[int]]:
    if profile not in _lines_cache:
        with collected_warnings():
            page = profile.page_run("source_lines", {"top": _MAX_LINES}, limit=_MAX_LINES)
        at = [column.name for column in page.columns].index("source_line")
        lines: dict[str, set[int]] = {}
        for file, _, number in (row[at].rpartition(":") for row in page.rows if row[at]):
            lines.setdefault(file, set()).add(int(number) if number.isdecimal() else 0)
        _lines_cache[profile] = lines
    return _lines_cache[profile]
