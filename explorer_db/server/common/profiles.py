"""The profiles that a server offers. A request gives a name, and only this turns it into a path."""

import os
import re
import threading
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import explorer_db
from explorer_db.errors import ExplorerError, NotFoundError, UsageError, did_you_mean
from explorer_db.io.discovery import list_files
from explorer_db.server.common.settings import Hosting, Source
from explorer_db.store.paths import MANIFEST, source_folder, stored_profiles, workspace_folder
from explorer_db.writers.export.vendor_paths import LATEST, data_folder

WALK_SECONDS = 1.0
"""A capture's folders are looked through for changes no more often than this."""

_ARCHIVES = (".tar.gz", ".tgz", ".zip")


def location_of(name: str, path: Path) -> str:
    """Return a stored profile's name, or its path where `open` would misread the name."""
    is_ambiguous = re.search(r"^~|[*?\[,]", name) or os.path.lexists(name)
    return str(path) if is_ambiguous else name


class Library:
    """The sources given to the server, then the workspace, then the vendor's data path."""

    def __init__(self, settings: Hosting, given: Sequence[Source]) -> None:
        self.workspace = workspace_folder(settings.workspace)
        self._settings = settings
        # A given source without locations is a stored profile, like any other.
        self._given = {source.name: source for source in given if source.locations}
        self._walked: dict[str, tuple[float, Hashable]] = {}
        self._listed: tuple[Hashable, list[explorer_db.ProfileInfo]] = (None, [])
        self._lock = threading.Lock()

    def find(self, name: str) -> tuple[Source, Hashable]:
        """Return a profile's source, and a value that changes when its files do."""
        stored = stored_profiles(self.workspace)
        outside = self._outside(stored)
        if name in outside:
            return outside[name], self._capture_stamp(outside[name], stored)
        if name not in stored:
            advice = did_you_mean(name[:200], [*stored, *outside])
            raise NotFoundError(f"There is no profile named {name[:200]}.{advice}")
        return Source(name, [location_of(name, stored[name])]), _stamp(stored[name])

    def describe(self) -> list[dict[str, Any]]:
        """List every profile. One that is not stored is not opened for this, so little is known."""
        stored = stored_profiles(self.workspace)
        stamps = [(name, _stamp(path)) for name, path in stored.items()]
        with self._lock:
            if self._listed[0] != tuple(stamps):
                self._listed = (tuple(stamps), explorer_db.profiles(workspace=self.workspace))
            found = self._listed[1]
        outside = self._outside(stored)
        infos = [explorer_db.ProfileInfo(n, Path(), _size(each)) for n, each in outside.items()]
        return [
            {key: value for key, value in vars(info).items() if key != "path"}
            | {"created": info.created and info.created.isoformat()}
            | {"has_source": bool(self.source_roots(info.name))}
            | {"removable": info.name not in outside}
            for info in (*infos, *(info for info in found if info.name not in outside))
        ]

    def remove(self, name: str) -> None:
        """Delete a profile of the workspace."""
        if name in self._outside(stored_profiles(self.workspace)):
            raise UsageError(f"{name} is not in the workspace, so it cannot be deleted here.")
        explorer_db.remove(name, workspace=self.workspace)

    def check_free(self, name: str) -> None:
        """Refuse a name for a new profile, if the source given to `view` would hide it."""
        if name in self._given:
            raise UsageError(f"{name} is the capture that the viewer was given. Use another name.")

    def source_roots(self, name: str) -> list[Path]:
        """Return where a profile's source code may be: with it, then where `view` was told."""
        roots = list(self._settings.source_roots)
        if name not in self._given and (folder := source_folder(self.workspace, name)).is_dir():
            archives = [path for path in folder.iterdir() if path.name.endswith(_ARCHIVES)]
            roots = [*sorted(archives), folder, *roots]
        return roots

    def _outside(self, stored: dict[str, Path]) -> dict[str, Source]:
        found = dict(self._given)
        if self._settings.data_path is not None:
            for path in sorted(data_folder(self._settings.data_path).glob(f"[!.]*{LATEST}")):
                if (name := path.name.removesuffix(LATEST)) not in stored:
                    found.setdefault(name, Source(name, [str(path.absolute())]))
        return found

    def _capture_stamp(self, source: Source, stored: dict[str, Path]) -> Hashable:
        when, stamp = self._walked.get(source.name, (None, None))
        if when is None or time.monotonic() - when >= WALK_SECONDS:
            # A source that names no path is a list or a glob of stored profiles.
            stamp = tuple(map(_stamp, _files(source) or stored.values()))
            self._walked[source.name] = (time.monotonic(), stamp)
        return stamp


def _files(source: Source) -> list[Path]:
    with suppress(ExplorerError):
        return [file.path for file in list_files([Path(each) for each in source.locations])]
    return []


def _size(source: Source) -> int:
    return sum(stamp[0] for stamp in map(_stamp, _files(source)) if stamp)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = (path / MANIFEST if path.is_dir() else path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino
