"""Adds, lists, tags and removes the profiles of a workspace."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from explorer_db.api.locations import Location, Locations, as_list
from explorer_db.common.progress import Progress, silent
from explorer_db.common.tags import Where, checked_key, checked_tags, checked_where
from explorer_db.errors import UsageError
from explorer_db.notebook.progress import or_in_cell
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
    tags: Mapping[str, object] | None = None,
    tag_from: str | None = None,
    filters: Filters = NO_FILTERS,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    scheduler: Scheduler | None = None,
    progress: Progress = silent,
) -> ProfileInfo:
    """Load capture files, folders or archives into the workspace as one profile.

    A load with losses issues an `ExplorerWarning` for each; `strict` refuses it instead.
    `monitor_start` is when neuron-monitor was started, in ISO 8601 or Unix seconds.
    Every trace gets the `tags`, and those that a pattern such as `tag_from="size{n}/*"` finds at
    the end of its path.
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
        tags=tags,
        tag_from=tag_from,
        filters=filters,
        workspace=workspace,
        memory_limit=memory_limit,
        progress=or_in_cell(progress),
        open_executor=open_executor,
    )


def profiles(*, workspace: Location | None = None) -> list[ProfileInfo]:
    """List the profiles in the workspace."""
    return list_profiles(workspace)


def tag(
    name: Location,
    tags: Mapping[str, object] | None = None,
    remove: str | Sequence[str] = (),
    trace: str | Sequence[str] | None = None,
    *,
    where: Where | None = None,
    workspace: Location | None = None,
) -> dict[str, dict[str, str]]:
    """Set `tags` on a stored profile's traces, and `remove` those with these keys.

    `trace` and `where` choose traces as in `open`. Return their tags, by the trace's name.
    The profile is replaced in one step, and whoever has it open keeps the old tags.
    """
    from explorer_db.store.tags import TagChange, change_tags

    given = checked_tags(tags)
    keys = [checked_key(key) for key in ([remove] if isinstance(remove, str) else remove)]
    if both := given.keys() & keys:
        raise UsageError(f"The tag {min(both)} is both set and removed.")
    patterns = [trace] if isinstance(trace, str) else trace or ()
    return change_tags(name, TagChange(given, keys, patterns, checked_where(where)), workspace)


def remove(name: str, *, workspace: Location | None = None) -> None:
    """Delete a profile from the workspace. The capture that it was made from is not touched."""
    remove_profile(name, workspace)
