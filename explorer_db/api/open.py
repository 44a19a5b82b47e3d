"""Opens a source as a `Profile`, and compares two."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from explorer_db.analysis.origin import Origin
from explorer_db.api.locations import Location, Locations, as_list, as_paths
from explorer_db.api.profile import Profile
from explorer_db.common.memory import query_bytes
from explorer_db.common.progress import Progress, silent
from explorer_db.common.tags import Where, checked_where
from explorer_db.definitions.folders import QUERIES
from explorer_db.definitions.saved import find_files
from explorer_db.definitions.window import Window, given
from explorer_db.errors import UsageError
from explorer_db.notebook.progress import or_in_cell
from explorer_db.query.limits import Limits
from explorer_db.query.session import Session
from explorer_db.readers.filters import NO_FILTERS, Filters
from explorer_db.store.output_guard import Inputs
from explorer_db.store.paths import named_queries_folder
from explorer_db.store.sources import open_source

if TYPE_CHECKING:
    from explorer_db.cluster.workers import Scheduler
    from explorer_db.render.diff import Diff


def open(
    source: Locations,
    *,
    trace: str | Sequence[str] | None = None,
    where: Where | None = None,
    filters: Filters = NO_FILTERS,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    queries: Locations = (),
    scheduler: Scheduler | None = None,
    progress: Progress = silent,
    confined: bool | Limits = False,
) -> Profile:
    """Open profiles by name or glob, a `.duckdb` file, a capture, or a list of these.

    `trace` keeps only the traces with these names or globs, and `where` those with these tags, as
    in `{"dtype": "bf16", "seq": [512, 1024]}`. `memory_limit` is a size such as "2GB", or
    bytes. `queries` names more folders of saved queries. `filters` loads only part
    of a capture. With a Dask `scheduler`, `run` and `report` work on its workers.
    `confined` is for SQL that is not trusted: one SELECT, no files, and default or given `Limits`.
    """
    if confined and scheduler is not None:
        raise UsageError("A confined profile cannot use a scheduler.")
    progress = or_in_cell(progress)
    selection = open_source(
        source,
        trace=trace,
        where=where,
        filters=filters,
        workspace=workspace,
        memory_limit=memory_limit,
        progress=progress,
    )
    folders = as_paths(queries)
    patterns = [trace] if isinstance(trace, str) else list(trace or ())
    origin = Origin(
        ",".join(map(str, as_list(source))), workspace, folders, patterns, checked_where(where)
    )
    limits = confined if isinstance(confined, Limits) else Limits()
    options = {
        "cwd": _cwd(),
        "source": as_list(source),
        "trace": trace,
        "where": origin.where,
        "filters": filters,
        "workspace": workspace,
        "memory_limit": query_bytes(memory_limit),
        "queries": folders,
        "confined": limits,
    }
    named = [named_queries_folder(workspace)]
    distributed = None
    try:
        if confined:
            from explorer_db.query.confined import ConfinedSession

            session = ConfinedSession(selection, limits, folders, named)
            return Profile(session, progress, origin, options)
        if scheduler is not None:
            from explorer_db.cluster.query import DistributedQueries
            from explorer_db.cluster.workers import Workers

            distributed = DistributedQueries(
                Workers(scheduler, progress), selection.complete_files(), memory_limit
            )
    except BaseException:
        selection.close()
        raise
    return Profile(
        Session(selection, progress, folders, named), progress, origin, options, distributed
    )


def open_window(
    source: str,
    window: Window,
    *,
    trace: Sequence[str] = (),
    where: Where | None = None,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    queries: Locations = (),
    progress: Progress = silent,
) -> Profile:
    """Open a source for `report` or `whatif` on a window of times or an execution, and no more.

    A large raw trace is then decoded in part, so its row ids and its totals are not the whole's.
    """
    folders = as_paths(queries)
    selection = open_source(
        source,
        trace=trace,
        where=where,
        workspace=workspace,
        memory_limit=memory_limit,
        progress=progress,
        window=None if _reads_user_sql(folders) else given(window),
    )
    origin = Origin(source, workspace, folders, list(trace), checked_where(where))
    return Profile(Session(selection, progress, folders), progress, origin, {"source": [source]})


def _reads_user_sql(folders: Sequence[Path]) -> bool:
    """Tell whether a report has rules of the user's, or queries in place of built-in ones."""
    rules = find_files(folders, rules=True).values()
    return any(not files[-1][0].is_relative_to(QUERIES) for files in rules) or any(
        len(files) > 1 for files in find_files(folders).values()
    )


def diff(
    before: Locations | Profile,
    after: Locations | Profile,
    *,
    kernel: bool = False,
    trace: str | Sequence[str] | None = None,
    where: Where | None = None,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    scheduler: Scheduler | None = None,
    progress: Progress = silent,
) -> Diff:
    """Compare two runs, each an open `Profile`, or a source that is opened with these options.

    With `kernel`, device traces are compared without the runtime's set-up and wind-down.
    """
    from explorer_db.analysis.diff.run import QueriedRun
    from explorer_db.render.diff import make_diff

    sources: list[Location] = []
    with ExitStack() as stack:

        def opened(source: Locations) -> Profile:
            profile = open(
                source,
                trace=trace,
                where=where,
                workspace=workspace,
                memory_limit=memory_limit,
                scheduler=scheduler,
                progress=progress,
            )
            return stack.enter_context(profile)

        def run(source: Locations | Profile) -> QueriedRun:
            if isinstance(source, Profile) and (trace or where):
                option = "trace" if trace else "where"
                raise UsageError(f"`{option}` cannot narrow an open profile. Give it to `open`.")
            profile = source if isinstance(source, Profile) else opened(source)
            sources.extend(profile._inputs.named + profile._inputs.matched)
            return QueriedRun(
                profile._origin.source,
                profile._origin.patterns,
                lambda window: stack.enter_context(profile._results(window)),
                kernel,
                is_narrowed=profile._origin.is_narrowed,
            )

        made = make_diff(run(before), run(after), kernel=kernel)
        return made._with_inputs(Inputs().plus(*sources))


def _cwd() -> Path | None:
    with suppress(OSError):  # It has been deleted.
        return Path.cwd()
    return None
