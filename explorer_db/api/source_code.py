"""Finds the source files that a profile's instructions name."""

from collections.abc import Collection, Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from explorer_db.analysis.report.source_files import (
    RECORDED_FUNCTIONS,
    SourceFile,
    SourceRoot,
    verify_source,
)
from explorer_db.analysis.report.source_lines import split_location
from explorer_db.analysis.results import Row
from explorer_db.api.profile import Profile
from explorer_db.errors import InputError, UsageError, collected_warnings
from explorer_db.query.pages import Page

_NO_ROOT = "there is no source code: upload it with the profile, or give `view` --source-root"
MAX_LINES = 1_000_000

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
        frames = records(profile.page_sql(RECORDED_FUNCTIONS, limit=MAX_LINES))
    own = [frame for frame in frames if frame["file_path"] == path]
    found = [
        verify_source(_find(root, {path, *lines})[path], lines.get(path, ()), own) for root in roots
    ]
    return min(found, key=lambda file: file.name is None, default=SourceFile(problem=_NO_ROOT))


def find_in_roots(
    paths: Collection[str], roots: Sequence[Path]
) -> dict[str, tuple[Path | None, SourceFile]]:
    """Return each path's file with the first root that has it, or else the problem."""
    found = [(root, _find(root, paths)) for root in roots] if paths else []
    lacking = (None, SourceFile(problem="no folder of source code is open"))
    return {
        path: min(
            ((root, files[path]) for root, files in found),
            key=lambda pair: pair[1].name is None,
            default=lacking,
        )
        for path in paths
    }


def records(page: Page) -> list[Row]:
    """Return a page's rows by their columns' names."""
    names = [column.name for column in page.columns]
    return [dict(zip(names, row, strict=True)) for row in page.rows]


def _find(root: Path, paths: Collection[str]) -> dict[str, SourceFile]:
    """A damaged archive or a vast folder must not hide what the other roots have."""
    try:
        return SourceRoot(root).find(paths)
    except (InputError, UsageError) as error:
        return dict.fromkeys(paths, SourceFile(problem=str(error)))


def _recorded_lines(profile: Profile) -> dict[str, set[int]]:
    if profile not in _lines_cache:
        with collected_warnings():
            page = profile.page_run("source_lines", {"top": MAX_LINES}, limit=MAX_LINES)
        lines: dict[str, set[int]] = {}
        for file, number in filter(None, (split_location(r["source_line"]) for r in records(page))):
            lines.setdefault(file, set()).add(number)
        _lines_cache[profile] = lines
    return _lines_cache[profile]
