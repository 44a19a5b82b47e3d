"""The workspace's profiles: making, listing and removing them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import duckdb

from explorer_db.errors import NotFoundError, StoreError, UsageError, did_you_mean
from explorer_db.progress import Progress, silent
from explorer_db.store.engine import Budget, query_limit
from explorer_db.store.losses import warn_of
from explorer_db.store.places import (
    SUFFIX,
    PathLike,
    checked_name,
    default_name,
    stored_profiles,
    workspace_folder,
)
from explorer_db.store.selection import ProfileFile, Selection


@dataclass(frozen=True)
class ProfileInfo:
    """A stored profile. `issues` counts its warnings and errors.

    If the file cannot be opened, `problem` says why and what lies inside it is None.
    """

    name: str
    path: Path
    size_bytes: int
    created: datetime | None = None
    traces: int | None = None
    issues: int | None = None
    synthetic: bool | None = None
    problem: str | None = None


def create_profile(
    paths: Sequence[PathLike],
    *,
    name: str | None = None,
    replace: bool = False,
    strict: bool = False,
    monitor_start: str | float | datetime | None = None,
    workspace: PathLike | None = None,
    memory_limit: str | int | None = None,
    progress: Progress = silent,
) -> ProfileInfo:
    """Store captures as one profile, and warn of whatever was lost."""
    from explorer_db.readers.listing import list_files
    from explorer_db.readers.monitor.start import start_ns
    from explorer_db.store.ingest import Options, ingest

    if not paths or "" in paths:
        raise UsageError("Give the path of a capture.")
    captures = [Path(path).expanduser() for path in paths]
    name = default_name(captures[0]) if name is None else checked_name(name)
    target = workspace_folder(workspace) / f"{name}{SUFFIX}"
    start = None if monitor_start is None else start_ns(monitor_start)
    options = Options(name, memory_limit, progress, replace, strict, monitor_start_ns=start)
    warn_of(ingest(captures, list_files(captures), target, options))
    return _described(name, target)


def list_profiles(workspace: PathLike | None = None) -> list[ProfileInfo]:
    """Describe every profile of the workspace, by name."""
    stored = stored_profiles(workspace_folder(workspace))
    return [_described(name, path) for name, path in stored.items()]


def remove_profile(name: str, workspace: PathLike | None = None) -> None:
    """Delete a profile. Programs that have it open can go on using it."""
    from explorer_db.store.publish import delete

    stored = stored_profiles(workspace_folder(workspace))
    if name not in stored:
        raise NotFoundError(f"There is no profile named {name}.{did_you_mean(name, stored)}")
    try:
        delete(stored[name])
    except OSError as error:
        raise StoreError(f"{stored[name]} cannot be removed: {error.strerror}.") from None


def _described(name: str, path: Path) -> ProfileInfo:
    info = ProfileInfo(name, path, 0)
    try:
        info = replace(info, size_bytes=path.stat().st_size)
        budget = Budget.within(query_limit())
        with closing(Selection([ProfileFile(name, path)], [], budget)) as selection:
            selection.expose(["IngestIssue", "Trace"])
            [(issues, synthetic)] = selection.connection.execute(
                "SELECT (SELECT count(*) FROM IngestIssue WHERE severity <> 'info'), "
                "(SELECT bool_or(is_synthetic) FROM Trace)"
            ).fetchall()
    except (StoreError, OSError, duckdb.Error) as error:
        return replace(info, problem=str(error))
    created = datetime.fromisoformat(selection.manifests[0].created)
    return replace(
        info, created=created, traces=len(selection.traces), issues=issues, synthetic=synthetic
    )
