"""The Python API. The package exports these names, and the command line is built on them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from explorer_db.analysis.origin import Origin
from explorer_db.api.profile import Location, Profile
from explorer_db.assist.model import Model
from explorer_db.common.connection import query_bytes
from explorer_db.common.progress import Progress, silent
from explorer_db.definitions.rules import Rule, load_rules
from explorer_db.definitions.saved import SavedQuery, find_query, load_queries
from explorer_db.definitions.tables import Table, all_tables, find_table
from explorer_db.errors import UsageError
from explorer_db.query.limits import Cancellation, Limits
from explorer_db.query.session import Session
from explorer_db.readers.filters import NO_FILTERS, Filters
from explorer_db.store.output_guard import Inputs
from explorer_db.store.sources import open_source
from explorer_db.store.workspace import ProfileInfo, create_profile, list_profiles, remove_profile

if TYPE_CHECKING:
    from explorer_db.cluster.workers import Scheduler
    from explorer_db.render.diff import Diff

__all__ = [
    "Cancellation",
    "Filters",
    "Limits",
    "Model",
    "Profile",
    "ProfileInfo",
    "diff",
    "ingest",
    "open",
    "profiles",
    "queries",
    "remove",
    "rules",
    "schema",
]

Locations = Location | Sequence[Location]


def open(
    source: Locations,
    *,
    trace: str | Sequence[str] | None = None,
    filters: Filters = NO_FILTERS,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    queries: Locations = (),
    scheduler: Scheduler | None = None,
    progress: Progress = silent,
    confined: bool | Limits = False,
) -> Profile:
    """Open profiles by name or glob, a `.duckdb` file, a capture, or a list of these.

    `trace` keeps only the traces with these names or globs. `memory_limit` is a size such as
    "2GB", or bytes. `queries` names more folders of saved queries. `filters` loads only part
    of a capture. With a Dask `scheduler`, `run` and `report` work on its workers.
    `confined` is for SQL that is not trusted: one SELECT, no files, and default or given `Limits`.
    """
    if confined and scheduler is not None:
        raise UsageError("A confined profile cannot use a scheduler.")
    selection = open_source(
        source,
        trace=trace,
        filters=filters,
        workspace=workspace,
        memory_limit=memory_limit,
        progress=progress,
    )
    folders = _paths(queries)
    patterns = [trace] if isinstance(trace, str) else list(trace or ())
    origin = Origin(",".join(map(str, _each(source))), workspace, folders, patterns)
    limits = confined if isinstance(confined, Limits) else Limits()
    opening = {
        "cwd": _working_folder(),
        "source": list(_each(source)),
        "trace": trace,
        "filters": filters,
        "workspace": workspace,
        "memory_limit": query_bytes(memory_limit),
        "queries": folders,
        "confined": limits,
    }
    spread = None
    try:
        if confined:
            from explorer_db.query.confined import ConfinedSession

            return Profile(ConfinedSession(selection, limits, folders), progress, origin, opening)
        if scheduler is not None:
            from explorer_db.cluster.query import DistributedQueries
            from explorer_db.cluster.workers import Workers

            spread = DistributedQueries(
                Workers(scheduler, progress), selection.complete_files(), memory_limit
            )
    except BaseException:
        selection.close()
        raise
    return Profile(Session(selection, progress, folders), progress, origin, opening, spread)


def diff(
    before: Locations | Profile,
    after: Locations | Profile,
    *,
    trace: str | Sequence[str] | None = None,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    scheduler: Scheduler | None = None,
    progress: Progress = silent,
) -> Diff:
    """Compare two runs, each an open `Profile`, or a source that is opened with these options."""
    from explorer_db.analysis.diff.run import QueriedRun
    from explorer_db.render.diff import make_diff

    sources: list[Path] = []
    with ExitStack() as stack:

        def opened(source: Locations) -> Profile:
            profile = open(
                source,
                trace=trace,
                workspace=workspace,
                memory_limit=memory_limit,
                scheduler=scheduler,
                progress=progress,
            )
            return stack.enter_context(profile)

        def run(source: Locations | Profile) -> QueriedRun:
            if isinstance(source, Profile) and trace:
                raise UsageError("`trace` cannot narrow an open profile. Give it to `open`.")
            profile = source if isinstance(source, Profile) else opened(source)
            sources.extend(profile._inputs.named + profile._inputs.matched)
            return QueriedRun(
                profile._origin.source,
                profile._origin.patterns,
                lambda window: stack.enter_context(profile._results(window)),
            )

        return make_diff(run(before), run(after))._reading(Inputs().plus(*sources))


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
    in_parts = None
    if scheduler is not None:
        from explorer_db.cluster.ingest import ingest_in_parts

        in_parts = partial(ingest_in_parts, scheduler)
    return create_profile(
        _each(paths),
        name=name,
        replace=replace,
        strict=strict,
        monitor_start=monitor_start,
        filters=filters,
        workspace=workspace,
        memory_limit=memory_limit,
        progress=progress,
        in_parts=in_parts,
    )


def profiles(*, workspace: Location | None = None) -> list[ProfileInfo]:
    """List the profiles in the workspace."""
    return list_profiles(workspace)


def remove(name: str, *, workspace: Location | None = None) -> None:
    """Delete a profile from the workspace. The capture that it was made from is not touched."""
    remove_profile(name, workspace)


def schema(table: str | None = None) -> list[Table]:
    """Describe every table and view, or the one named: columns, types, units and meanings."""
    return list(all_tables().values()) if table is None else [find_table(table)]


def queries(name: str | None = None, *, queries: Locations = ()) -> list[SavedQuery]:
    """Describe every saved query, or the one named, those in the folders `queries` included."""
    paths = _paths(queries)
    return list(load_queries(paths).values()) if name is None else [find_query(name, paths)]


def rules(*, queries: Locations = ()) -> list[Rule]:
    """Describe every rule of the report, those in `rules` under the folders `queries` included."""
    return list(load_rules(_paths(queries)).values())


def _working_folder() -> Path | None:
    with suppress(OSError):  # It has been deleted.
        return Path.cwd()
    return None


def _paths(locations: Locations) -> list[Path]:
    return [Path(location) for location in _each(locations)]


def _each(locations: Locations) -> Sequence[Location]:
    return [locations] if isinstance(locations, str | os.PathLike) else list(locations)
