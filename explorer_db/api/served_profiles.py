"""The profiles that a server offers. A request gives a name, and only this turns it into a path."""

import hashlib
import math
import os
import re
import shutil
import threading
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from explorer_db.api.sources import NamedSource, profile_name, unique_name
from explorer_db.api.workspace import profiles, remove, tag
from explorer_db.common.tags import Where
from explorer_db.errors import ExplorerError, NotFoundError, StoreError, UsageError, did_you_mean
from explorer_db.io.discovery import is_hidden, paths_shown_from
from explorer_db.io.files import InputFile
from explorer_db.io.paths import AnyPath, expanded
from explorer_db.io.temporary import staging
from explorer_db.readers.companions import capture_files
from explorer_db.store.paths import (
    MANIFEST,
    PARTS_SUFFIX,
    SUFFIX,
    source_folder,
    stored_profiles,
    workspace_folder,
)
from explorer_db.store.workspace import ProfileInfo, creation_time
from explorer_db.writers.export.vendor_paths import LATEST, data_folder

__all__ = ["Registry", "captures_in", "paths_shown_from", "without_latest"]

SCAN_SECONDS = 1.0
"""The least time between two scans of a capture's folders for changes."""

_ARCHIVES = (".tar.gz", ".tgz", ".zip")

_Versions = tuple[tuple[AnyPath, tuple[Any, ...] | None], ...]
"""Each file with its version, which starts with its size."""


def without_latest(name: str) -> str:
    """Return a profile's name, given the one that the vendor's API has for it."""
    return name.removesuffix(LATEST)


def _location(name: str, path: Path) -> str:
    """Return a stored profile's name, or its path where `open` would misread the name."""
    is_ambiguous = re.search(r"^~|[*?\[,]", name) or os.path.lexists(name)
    return str(path) if is_ambiguous else name


class Registry:
    """The sources given to the server, then the workspace, then the vendor's data path."""

    def __init__(
        self,
        workspace: Path | None,
        given: Sequence[NamedSource] = (),
        data_path: Path | None = None,
        source_roots: Sequence[Path] = (),
    ) -> None:
        self.workspace = workspace_folder(workspace)
        self._data_path = data_path
        self._source_roots = source_roots
        self._given = {source.name: source for source in given if source.locations}
        self._scanned: dict[str, tuple[float, _Versions]] = {}
        self._listed: tuple[Hashable, list[ProfileInfo]] = (None, [])
        self._lock = threading.Lock()

    def find(self, name: str) -> tuple[NamedSource, _Versions]:
        """Return a profile's source, and a version that changes when its files do."""
        stored = stored_profiles(self.workspace)
        external = self._external(stored)
        if name in external:
            return external[name], self._capture_version(external[name], stored)
        if name not in stored:
            advice = did_you_mean(name[:200], [*stored, *external])
            raise NotFoundError(f"There is no profile named {name[:200]}.{advice}")
        return NamedSource(name, [_location(name, stored[name])]), _versions([stored[name]])

    def version(self, name: str) -> str | None:
        """Return a short text that changes with the recording, or None if the profile is gone.

        It outlasts the server, and a change of tags.
        """
        try:
            recordings = [_recording(*pair) for pair in self.find(name)[1]]
            return hashlib.sha256(repr(recordings).encode()).hexdigest()[:8]
        except NotFoundError:
            return None

    def recorded_by(self, name: str) -> float:
        """Return a Unix time at which the whole recording existed, or infinity if none is known."""
        files = [pair for pair in self.find(name)[1] if isinstance(pair[0], Path) and pair[1]]
        recordings: list[Any] = [_recording(*pair) for pair in files]
        times = [
            datetime.fromisoformat(each).timestamp() if isinstance(each, str) else each[1] / 1e9
            for each in recordings
        ]
        return max(times, default=math.inf)

    def add(self, location: str) -> str:
        """Offer the capture at a path too, without loading it, and return its name."""
        if not (path := Path(location)).is_absolute():
            raise NotFoundError(f"{location} is not the whole path of a file or a folder.")
        if not os.path.exists(path):  # noqa: PTH110
            raise NotFoundError(f"{location} does not exist.")
        with self._lock:
            for source in self._given.values():
                if source.locations == [str(path)]:
                    return source.name
            stored = stored_profiles(self.workspace)
            name = unique_name(profile_name(None, path), [*stored, *self._external(stored)])
            # Other threads read the old one.
            self._given = self._given | {name: NamedSource(name, [str(path)])}
        return name

    def forget(self, name: str) -> None:
        """Stop offering a capture. Its files stay."""
        with self._lock:
            self._given = {key: source for key, source in self._given.items() if key != name}
            self._scanned.pop(name, None)

    def describe(self) -> list[dict[str, Any]]:
        """List every profile. One that is not stored is not opened for this, so little is known."""
        stored = stored_profiles(self.workspace)
        versions = [(name, _file_version(path)) for name, path in stored.items()]
        with self._lock:
            if self._listed[0] != tuple(versions):
                self._listed = (tuple(versions), profiles(workspace=self.workspace))
            found = self._listed[1]
        external = self._external(stored)
        infos = [ProfileInfo(n, Path(), _size(each)) for n, each in external.items()]
        return [
            {key: value for key, value in vars(info).items() if key != "path"}
            | {"created": info.created and info.created.isoformat()}
            | {"has_source": bool(self.source_roots(info.name))}
            | {"removable": info.name not in external}
            for info in (*infos, *(info for info in found if info.name not in external))
        ]

    def remove(self, name: str) -> None:
        """Delete a profile of the workspace."""
        if name in self._external(stored_profiles(self.workspace)):
            raise UsageError(f"{name} is not in the workspace, so it cannot be deleted here.")
        remove(name, workspace=self.workspace)

    def tag(
        self,
        name: str,
        tags: Mapping[str, object],
        remove: Sequence[str],
        trace: str | Sequence[str] | None,
        where: Where | None,
    ) -> dict[str, dict[str, str]]:
        """Change the tags of a profile of the workspace."""
        self.find(name)  # `tag` would also take a path.
        stored = stored_profiles(self.workspace)
        if name in self._external(stored):
            raise UsageError(f"{name} is not in the workspace, so it cannot be tagged here.")
        return tag(name, tags, remove, trace, where=where, workspace=self.workspace)

    def is_stored(self, name: str) -> bool:
        """Tell whether the workspace has a profile of that name."""
        return name in stored_profiles(self.workspace)

    def upload_folder(self) -> AbstractContextManager[Path]:
        """Make a hidden, temporary folder in the workspace."""
        return staging(self.workspace)

    def upload_name(self, name: str | None, capture: Path, *, replace: bool) -> str:
        """Return the name for an uploaded capture, unless it is taken."""
        name = profile_name(name, capture)
        if name in self._given:
            raise UsageError(f"{name} is the capture that the viewer was given. Use another name.")
        if not replace and self.is_stored(name):
            raise StoreError(f"A profile named {name} exists. Use another name, or replace it.")
        return name

    def store_source_code(self, name: str, source: Path) -> list[str]:
        """Move uploaded code into place, and return warnings. Without new code, the old is kept."""
        stored = source_folder(self.workspace, name)
        had_source = stored.is_dir()
        if source.is_dir():
            shutil.rmtree(stored, ignore_errors=True)
            source.rename(stored)
            note = f"This source code has replaced what was uploaded with {name} before."
        else:
            note = (
                f"The source code that was uploaded with {name} before is kept. "
                "If this capture is of other code, upload it again with that code."
            )
        return [note] if had_source else []

    def source_roots(self, name: str) -> list[Path]:
        """Return where a profile's source code may be: with it, then where `view` was told."""
        roots = list(self._source_roots)
        if name not in self._given and (folder := source_folder(self.workspace, name)).is_dir():
            archives = [path for path in folder.iterdir() if path.name.endswith(_ARCHIVES)]
            roots = [*sorted(archives), folder, *roots]
        return roots

    def source_folders(self, name: str) -> tuple[list[Path], list[Path]]:
        """Return the folders that `view` was told of, and the capture's own if it is in one."""
        roots = [root.absolute() for root in self._source_roots if root.is_dir()]
        own = (Path(each) for each in self.find(name)[0].locations)
        return roots, [p for p in own if any(map(p.is_relative_to, roots)) and p.is_dir()]

    def _external(self, stored: dict[str, Path]) -> dict[str, NamedSource]:
        found = dict(self._given)
        if self._data_path is not None:
            for path in sorted(data_folder(self._data_path).glob(f"[!.]*{LATEST}")):
                if (name := without_latest(path.name)) not in stored:
                    found.setdefault(name, NamedSource(name, [str(path.absolute())]))
        return found

    def _capture_version(self, source: NamedSource, stored: dict[str, Path]) -> _Versions:
        when, version = self._scanned.get(source.name, (None, ()))
        if when is None or time.monotonic() - when >= SCAN_SECONDS:
            # A source that names no path is a list or a glob of stored profiles.
            version = _files(source) or _versions(stored.values())
            self._scanned[source.name] = (time.monotonic(), version)
        return version


def captures_in(folder: Path) -> list[Path]:
    """List what was uploaded to a folder, without what a file manager adds."""
    return sorted(path for path in folder.glob("*") if not is_hidden(path.name))


def recording_files(paths: Sequence[AnyPath]) -> list[InputFile]:
    """List a capture's files without the source beside them, whose edit is no new recording."""
    return [file for file in capture_files(paths) if file.path.suffix != ".py"]


def _files(source: NamedSource) -> _Versions:
    with suppress(ExplorerError):
        return tuple(
            (f.path, _file_version(f.path) if isinstance(f.path, Path) else f.source.version())
            for f in recording_files(expanded(source.locations))
        )
    return ()


def _size(source: NamedSource) -> int:
    return sum(version[0] for _, version in _files(source) if version)


def _versions(paths: Iterable[Path]) -> _Versions:
    return tuple((path, _file_version(path)) for path in paths)


def _recording(path: AnyPath, version: Hashable) -> Hashable:
    """A profile on disk is known by when it was made, and any other file by its version."""
    if not isinstance(path, Path):
        return version
    if path.name == MANIFEST:
        return _created(path.parent, version)
    return _created(path, version) if path.suffix in (SUFFIX, PARTS_SUFFIX) else version


@lru_cache(maxsize=4096)
def _created(path: Path, version: Hashable) -> Hashable:
    return creation_time(path) or version


def _file_version(path: Path) -> tuple[int, int, int] | None:
    try:
        status = (path / MANIFEST if path.is_dir() else path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino
