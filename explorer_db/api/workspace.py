"""Adds, lists and removes the profiles of a workspace."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from explorer_db.api.locations import Location, Locations, as_list
from explorer_db.common.progress import Progress, silent
from explorer_db.readers.filters import NO_FILTERS, Filters
from explorer_db.store.workspace import ProfileInfo, create_profile, list_profiles, remove_profile

if TYPE_CHECKING:
    from explorer_db.cluster.workers import Scheduler


def ingest(
    paths: Locations,
    name: str | None = None,
    *,
    replace: bool = False,
    strict: bool = False,
    monitor_start: str | float | datetime | None = None,
    filters: Filters = NO_FILTERS,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    scheduler: Scheduler | None = None,
    progress: Progress = silent,
) -> ProfileInfo:
    """Load capture files, folders or archives into the workspace as one profile.

    A load with losses issues an `ExplorerWarning` for each; `strict` refuses it instead.
    `monitor_start` is when neuron-monitor was started, in ISO 8601 or Unix seconds.
    `filters` loads only part of the captures.
    With a Dask `scheduler` (an address, a scheduler file or a Client), its workers write the
    profile in parts.
    """
    open_executor = None
    if scheduler is not None:
        from explorer_db.cluster.ingest import on_dask

        open_executor = partial(on_dask, scheduler)
    return create_profile(
        as_list(paths),
        name=name,
        replace=replace,
        strict=strict,
        monitor_start=monitor_start,
        filters=filters,
        workspace=workspace,
        memory_limit=memory_limit,
        progress=progress,
        open_executor=open_executor,
    )


def profiles(*, workspace: Location | None = None) -> list[ProfileInfo]:
    """List the profiles in the workspace."""
    return list_profiles(workspace)


def remove(name: str, *, workspace: Location | None = None) -> None:
    """Delete a profile from the workspace. The capture that it was made from is not touched."""
    remove_profile(name, workspace)
