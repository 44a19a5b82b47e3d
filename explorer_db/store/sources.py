"""Turns what a user points at into an open selection."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import duckdb

from explorer_db.common.memory import Budget, budget_for, query_limit
from explorer_db.common.names import numbered
from explorer_db.common.progress import Progress, silent
from explorer_db.common.tags import Where, checked_where
from explorer_db.definitions.window import Window
from explorer_db.errors import NotFoundError, StoreError, UsageError, did_you_mean, warn
from explorer_db.ingestion.losses import losses, warn_of
from explorer_db.io.paths import AnyPath, as_path, matches_of
from explorer_db.io.s3.objects import S3Path, objects_at
from explorer_db.readers.common.file_names import CAPTURE_SUFFIXES
from explorer_db.readers.filters import NO_FILTERS, Filters
from explorer_db.store.paths import (
    SUFFIX,
    PathLike,
    absolute,
    is_in_parts,
    name_for,
    stored_profiles,
    workspace_folder,
)
from explorer_db.store.selection import ProfileFile, Selection


@dataclass(frozen=True)
class _Source:
    """A profile or a capture. `more` has the other paths that were given for the same capture."""

    name: str
    path: AnyPath
    is_capture: bool
    more: tuple[AnyPath, ...] = ()


def open_source(
    source: PathLike | Sequence[PathLike],
    *,
    trace: str | Sequence[str] | None = None,
    where: Where | None = None,
    filters: Filters = NO_FILTERS,
    workspace: PathLike | None = None,
    memory_limit: str | int | None = None,
    progress: Progress = silent,
    window: Window | None = None,
) -> Selection:
    """Open names, globs, lists, profile files and captures; a capture goes through the cache.

    With a `window`, a capture that is the only source may lack the events outside it.
    """
    budget = budget_for(memory_limit, query_limit())
    folder = workspace_folder(workspace)
    given = [source] if isinstance(source, str | os.PathLike) else source
    stored = stored_profiles(folder)
    found = [one for text in given for one in _resolve(os.fspath(text), stored, folder)]
    sources = list({one.path.resolve(): one for one in found}.values())
    if not sources:
        raise UsageError("No source was given.")
    if filters and (made := [one.name for one in sources if not one.is_capture]):
        raise UsageError(f"Filters apply to a capture as it is read, and {made[0]} is stored.")

    tags = checked_where(where)
    patterns = [trace] if isinstance(trace, str) else trace or []
    sources = _by_recording(sources)
    window = window if len(sources) == 1 else None
    select = partial(_select, budget, memory_limit, progress, filters, window)
    selection = None
    if sum(one.is_capture for one in sources) > 1:
        with _closed_on_error(select(sources, [], {})) as selection:
            joined = _merge_duplicates(sources, selection)
        if patterns or tags or joined != sources:
            selection.close()
            selection, sources = None, joined
    with _closed_on_error(selection or select(sources, patterns, tags)) as selection:
        warn_of(losses(selection.connection))
    return selection


def check_source(source: str, workspace: PathLike | None) -> None:
    """Refuse a source that names nothing, without loading it."""
    folder = workspace_folder(workspace)
    list(_resolve(source, stored_profiles(folder), folder))


def _by_recording(sources: list[_Source]) -> list[_Source]:
    """Make one source of files that are read together, such as a trace and its model."""
    if len(sources) < 2:
        return sources
    loose = {absolute(one.path): one for one in sources if one.is_capture and one.path.is_file()}
    if len(loose) < 2:
        return sources
    from explorer_db.ingestion.dedupe.captures import recordings_among

    return _merge(sources, [[loose[path] for path in each] for each in recordings_among([*loose])])


def _merge_duplicates(sources: list[_Source], selection: Selection) -> list[_Source]:
    """Make one source of captures that repeat each other, as a raw trace and its export do."""
    from explorer_db.ingestion.dedupe.captures import INPUTS, overlapping

    named = zip(_distinct_names(sources), sources, strict=True)
    captures = {name: one for name, one in named if one.is_capture}
    selection.expose(INPUTS)
    profiles = {trace.trace_id: trace.profile for trace in selection.traces}
    groups = overlapping(selection.connection, [*captures], profiles, selection.traits)
    return _merge(sources, [[captures[name] for name in group] for group in groups])


def _merge(sources: list[_Source], groups: Sequence[Sequence[_Source]]) -> list[_Source]:
    """Give the first source of each group the paths of the others, which go."""
    grouped = {one for group in groups for one in group}
    heads: dict[_Source, list[_Source]] = defaultdict(list)
    for head, *others in groups:
        more = (path for one in others for path in (one.path, *one.more))
        heads[head].append(replace(head, more=(*head.more, *more)))
    return [new for one in sources for new in (heads[one] if one in grouped else [one])]


def _select(
    budget: Budget,
    memory_limit: str | int | None,
    progress: Progress,
    filters: Filters,
    window: Window | None,
    sources: Sequence[_Source],
    patterns: Sequence[str],
    where: Mapping[str, Sequence[str]],
) -> Selection:
    files: list[ProfileFile] = []
    in_use: list[Path] = []
    entries = []
    for one, name in zip(sources, _distinct_names(sources), strict=True):
        if one.is_capture:
            from explorer_db.store.cache import cached_profile

            paths = [one.path, *one.more]
            entry = partial(cached_profile, paths, memory_limit, progress, in_use, filters)
            entries.append(partial(entry, window=window))
            path = entry(skip_check=True, window=window)
            files.append(ProfileFile(name, path, cached=True, whole=partial(entry, whole=True)))
        elif isinstance(one.path, S3Path):
            from explorer_db.store.fetched import fetched_profile

            files.append(fetched_profile(name, one.path, progress, in_use))
        else:
            files.append(ProfileFile(name, one.path))
        in_use.append(files[-1].path)
    try:
        return _opened(files, patterns, budget, where)
    except StoreError as error:
        for one, file in zip(sources, files, strict=True):
            if isinstance(one.path, S3Path) and not one.is_capture and str(file.path) in str(error):
                from explorer_db.store.fetched import discard

                discard(file)
                raise StoreError(str(error).replace(str(file.path), str(one.path))) from None
        if not entries:
            raise
        # One that is damaged is made again. Only with a window can that be in another place.
        paths_made = (entry() for entry in entries)
        files = [replace(file, path=next(paths_made)) if file.cached else file for file in files]
        return _opened(files, patterns, budget, where)


def _opened(
    files: Sequence[ProfileFile],
    patterns: Sequence[str],
    budget: Budget,
    where: Mapping[str, Sequence[str]],
) -> Selection:
    with _closed_on_error(Selection(files, patterns, budget, where)) as selection:
        try:
            selection.expose(["IngestIssue"])
            selection.connection.execute("FROM IngestIssue").fetchall()
        except (duckdb.CatalogException, duckdb.BinderException):
            paths = " or ".join(str(file.path) for file in files)
            raise StoreError(f"{paths} lacks tables or columns that it lists.") from None
    return selection


@contextmanager
def _closed_on_error(selection: Selection) -> Iterator[Selection]:
    try:
        with selection.corruption_errors():
            yield selection
    except BaseException:
        selection.close()
        raise


def _resolve(text: str, stored: dict[str, Path], workspace: Path) -> Iterator[_Source]:
    if not text.strip():
        raise UsageError("The source is empty. Give a profile's name or the path of a capture.")
    path = os.path.expanduser(text)  # noqa: PTH111 (leaves an unknown ~user alone)
    if isinstance(remote := as_path(text), S3Path):
        yield from _resolve_in_s3(text, remote, stored, workspace)
    elif os.path.exists(path):  # noqa: PTH110 (false for text too long to be a path)
        if text in stored:
            warn(f"{text} is both a path and a stored profile. The path is used.")
        yield _from_path(Path(path))
    elif names := [name for name in stored if name == text or fnmatchcase(name, text)]:
        yield from (_Source(name, stored[name], is_capture=False) for name in names)
    elif paths := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207
        yield from _without_notes([_from_path(Path(match)) for match in paths])
    elif "," in text and not any(word.upper() == "SELECT" for word in text.split()):
        for part in filter(None, map(str.strip, text.split(","))):
            yield from _resolve(part, stored, workspace)
    else:
        advice = did_you_mean(text, stored) or f" The workspace is {workspace}."
        raise NotFoundError(f"There is no profile, file or folder named {text}.{advice}")


def _resolve_in_s3(
    text: str, path: S3Path, stored: dict[str, Path], workspace: Path
) -> Iterator[_Source]:
    is_list = re.search(r",\s*s3://", text) or "," in path.bucket
    if not is_list and (matches := matches_of(path)):
        yield from _without_notes([_from_s3(match) for match in matches])
    elif "," in text:
        for part in filter(None, map(str.strip, text.split(","))):
            yield from _resolve(part, stored, workspace)
    else:
        raise NotFoundError(f"There is no object or prefix named {text}.")


def _from_s3(path: S3Path) -> _Source:
    found = objects_at(path, limit=1)
    if [each.path for each in found] != [path]:
        is_profile = is_in_parts(path)
    elif path.name.endswith((SUFFIX, *CAPTURE_SUFFIXES, ".gz")):
        is_profile = path.suffix == SUFFIX
    else:
        is_profile = found[0].read_at(8, 4) == b"DUCK"
    return _Source(name_for(path), path, is_capture=not is_profile)


def _without_notes(matches: list[_Source]) -> list[_Source]:
    """A glob also matches the notes and logs that lie beside captures."""
    if len(matches) == 1 or not any(one.is_capture for one in matches):
        return matches
    from explorer_db.ingestion.dedupe.captures import holds_no_capture

    return [
        one for one in matches if not (one.is_capture and holds_no_capture(one.path))
    ] or matches


def _from_path(path: Path) -> _Source:
    is_profile = path.suffix == SUFFIX if path.is_file() else is_in_parts(path)
    if path.is_file() and not is_profile:
        with suppress(OSError), path.open("rb") as stream:
            is_profile = stream.read(12)[8:] == b"DUCK"
    return _Source(name_for(path), path.absolute(), is_capture=not is_profile)


def _distinct_names(sources: Sequence[_Source]) -> list[str]:
    """Tell apart sources of one name, such as two `profile.json`, by the folders they lie in."""
    names = [source.name for source in sources]
    folders = defaultdict(set)
    for source in sources:
        folders[source.name].add(source.path.parent)
    for level in range(max(len(source.path.parts) for source in sources)):
        counts = Counter(names)
        names = [
            f"{source.path.parts[-2 - level]}/{name}"
            if counts[name] > 1
            and level < len(source.path.parts) - 2
            and len(folders[source.name]) > 1
            else name
            for source, name in zip(sources, names, strict=True)
        ]
    return numbered(names)
