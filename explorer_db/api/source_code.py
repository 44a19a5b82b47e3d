"""Finds the source files that a profile's instructions name."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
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
from explorer_db.errors import InputError, NotFoundError, UsageError, collected_warnings
from explorer_db.query.pages import Page

_NO_ROOT = "there is no source code: upload it with the profile, or give `view` --source-root"
MAX_LINES = 1_000_000

_lines_cache: WeakKeyDictionary[Profile, dict[str, set[int]]] = WeakKeyDictionary()


def check_source_roots(roots: Sequence[Path]) -> None:
    """Refuse a root that is neither a folder nor an archive."""
    for root in roots:
        SourceRoot(root)


def find_source_file(
    profile: Profile, path: str, roots: Sequence[Path], folders: Collection[Path]
) -> SourceFile:
    """Return the file for a recorded path from the first root that has it, or else the problem.

    Of the roots that are among `folders`, the one with the best match is taken.
    """
    # A file of the root that fits another of the trace's paths better is not this one.
    lines = _recorded_lines(profile) if roots else {}
    with collected_warnings():
        frames = records(profile.page_sql(RECORDED_FUNCTIONS, limit=MAX_LINES))
    own = [frame for frame in frames if frame["file_path"] == path]
    matches = [(root.absolute() in folders, _find(root, {path, *lines})[path]) for root in roots]
    matches.sort(key=lambda match: (True, -match[1].fit) if match[0] else (False, 0))
    found = [verify_source(file, lines.get(path, ()), own) for _, file in matches]
    return min(found, key=lambda file: file.name is None, default=SourceFile(problem=_NO_ROOT))


def find_in_folders(
    paths: Collection[str], folders: Sequence[Path], own: Sequence[Path]
) -> dict[str, SourceFile]:
    """Return each path's best match in all the folders, named by its whole path, or the problem.

    A tie goes to the file in one of the capture's `own` folders.
    """
    found = {folder: _find(folder, paths) for folder in (*folders, *own)} if paths else {}
    return {path: _best({at: files[path] for at, files in found.items()}, own) for path in paths}


def _best(files: Mapping[Path, SourceFile], own: Sequence[Path]) -> SourceFile:
    fit = max((file.fit for file in files.values()), default=0)
    best = [
        (folder, replace(file, name=file.name and str(folder / file.name)))
        for folder, file in files.items()
        if file.fit == fit
    ]
    rivals = [file for folder, file in best if folder in own and file.name] or [f for _, f in best]
    if len(names := sorted({file.name for file in rivals if file.name})) > 1:
        return SourceFile(problem=f"{' and '.join(names[:2])} match it equally well")
    lacking = SourceFile(problem="no folder of source code is open")
    return min(rivals, key=lambda file: file.problem is None, default=lacking)


def records(page: Page) -> list[Row]:
    """Return a page's rows by their columns' names."""
    names = [column.name for column in page.columns]
    return [dict(zip(names, row, strict=True)) for row in page.rows]


def _find(root: Path, paths: Collection[str]) -> dict[str, SourceFile]:
    """A damaged archive, or a vast or deleted folder, must not hide what the other roots have."""
    try:
        return SourceRoot(root).find(paths)
    except (InputError, NotFoundError, UsageError) as error:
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
