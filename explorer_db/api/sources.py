"""Names the sources that a server is given."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from explorer_db.api.workspace import ingest
from explorer_db.common.names import numbered
from explorer_db.common.progress import Progress
from explorer_db.errors import NotFoundError, collected_warnings
from explorer_db.io.paths import AnyPath, as_path
from explorer_db.io.temporary import staging
from explorer_db.readers.filters import NO_FILTERS, Filters
from explorer_db.store.paths import (
    cache_folder,
    checked_name,
    default_name,
    stored_profiles,
    workspace_folder,
)
from explorer_db.store.sources import check_source


@dataclass(frozen=True)
class NamedSource:
    """A name for anything that `open` takes. Without locations, it is a stored profile's."""

    name: str
    locations: Sequence[str]
    filters: Filters = NO_FILTERS


def stored_names(workspace: Path | None) -> list[str]:
    """Return the names of the workspace's profiles, without opening them."""
    return list(stored_profiles(workspace_folder(workspace)))


def profile_name(given: str | None, capture: AnyPath) -> str:
    """Return the name given, if it is valid, or else the one that `ingest` would choose."""
    return default_name(capture) if given is None else checked_name(given)


def unique_name(name: str, taken: Sequence[str]) -> str:
    """Return the name, with a number if it is taken."""
    return numbered([*taken, name])[-1]


def name_sources(sources: Sequence[str], workspace: Path | None) -> list[NamedSource]:
    """Name each source that is not a stored profile. None is loaded, for speed."""
    stored = stored_names(workspace)
    named: list[NamedSource] = []
    for source in dict.fromkeys(sources):
        if not os.path.exists(os.path.expanduser(source)):  # noqa: PTH110, PTH111 (neither raises)
            if source in stored:
                continue
            check_source(source, workspace)  # A glob, a list, a path in S3 or a mistake.
        name = unique_name(default_name(as_path(source)), [*stored, *(each.name for each in named)])
        named.append(NamedSource(name, [source]))
    return named


def lasting_source(
    captures: Sequence[AnyPath], memory_limit: str | None, progress: Progress
) -> str:
    """Return one source for these files, which a command that is printed can name later.

    That is the first, if it brings the others with it, and otherwise their entry in the cache.
    """
    from explorer_db.readers.companions import capture_files
    from explorer_db.store.cache import cached_profile

    paths = [path.expanduser().absolute() for path in captures]
    if missing := [path for path in paths if not path.exists()]:
        raise NotFoundError(f"{missing[0]} does not exist.")
    if {*paths[1:]} <= {file.path for file in capture_files(paths[:1])}:
        return str(captures[0])
    return str(cached_profile(paths, memory_limit, progress, (), whole=True))


@contextmanager
def merged_source(
    name: str,
    captures: Sequence[AnyPath],
    filters: Filters,
    memory_limit: str | None,
    progress: Progress,
) -> Iterator[NamedSource]:
    """Ingest captures into one temporary profile. `open` would keep an NTFF and its NEFF apart."""
    first, *others = (path.expanduser().absolute() for path in captures)
    if not first.exists():
        raise NotFoundError(f"{captures[0]} does not exist.")
    if not others:
        yield NamedSource(name, [str(first)], filters)
        return
    with staging(cache_folder()) as scratch:
        with collected_warnings():  # Opening it gives them again.
            info = ingest(
                captures,
                name,
                filters=filters,
                workspace=scratch,
                memory_limit=memory_limit,
                progress=progress,
            )
        yield NamedSource(name, [str(info.path)])
