"""Compares any number of runs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from explorer_db.analysis.compare.build import Baseline, build_comparison, checked_keys
from explorer_db.analysis.compare.limits import diagnose_groups
from explorer_db.analysis.compare.traces import read_tags, read_traces
from explorer_db.analysis.diff.run import QueriedRun
from explorer_db.analysis.results import Results
from explorer_db.api.locations import Location, Locations
from explorer_db.api.open import open
from explorer_db.api.profile import Profile
from explorer_db.common.progress import Progress, silent
from explorer_db.common.tags import Where
from explorer_db.errors import StoreError, UsageError, collected_warnings
from explorer_db.render import comparison_blocks
from explorer_db.render.comparison import Comparison, choose_format
from explorer_db.render.comparison_blocks import note as comparison_note

if TYPE_CHECKING:
    from explorer_db.api.served_profiles import Registry
    from explorer_db.api.sources import NamedSource

__all__ = [
    "choose_format",
    "compare",
    "comparison_note",
    "comparison_with_charts",
    "served_sources",
    "varied_tags",
]


def compare(
    source: Locations | Profile,
    by: str | Sequence[str] | None = None,
    *,
    baseline: Baseline | None = None,
    history: bool = False,
    kernel: bool = False,
    findings: bool = True,
    trace: str | Sequence[str] | None = None,
    where: Where | None = None,
    workspace: Location | None = None,
    memory_limit: str | int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Give a row for each value of the tags `by`, or for each profile, of a source or a `Profile`.

    `baseline` is what ratios are taken against, as in `{"variant": "naive"}`. Commits and dates
    are a history, and with `history` so is the first key. `kernel` leaves out the runtime's time.
    Without `findings`, no run is diagnosed, which is quicker for hundreds of rows.
    """
    if isinstance(source, Profile) and (trace or where):
        option = "trace" if trace else "where"
        raise UsageError(f"`{option}` cannot narrow an open profile. Give it to `open`.")
    with ExitStack() as stack:
        if not isinstance(source, Profile):
            options = {"workspace": workspace, "memory_limit": memory_limit, "progress": progress}
            opening: dict[str, Any] = {"trace": trace, "where": where, **options}
            source = stack.enter_context(open(source, **opening))
        profile, selection = source, source._session._selection

        @cache
        def results(execution: Any) -> Results:
            return stack.enter_context(profile._results({"execution": execution, "kernel": kernel}))

        keys = checked_keys(by, {key for own in read_tags(results(None)).values() for key in own})
        name = profile._origin.source
        run = QueriedRun(name, (), lambda window: results(window["execution"]), kernel)
        traces = read_traces(run, results(None), selection.stored_times(), selection.lost_files())
        diagnose = partial(diagnose_groups, open_traces=partial(_narrowed, profile, kernel))
        made = build_comparison(
            name,
            traces,
            keys,
            baseline=baseline,
            history=history,
            kernel=kernel,
            diagnose=diagnose if findings else None,
        )
        return Comparison(**vars(made))._with_inputs(profile._inputs)


@contextmanager
def _narrowed(profile: Profile, kernel: bool, names: Sequence[str]) -> Iterator[Results]:
    """Open some of a profile's traces again, so that the rules read no others."""
    with ExitStack() as stack:
        if len(names) < len(profile._session.traces):
            options = {key: value for key, value in profile._opening.items() if key != "cwd"}
            options |= {"trace": names, "progress": profile._progress}
            options["confined"] = not profile._session.is_writable and options["confined"]
            with collected_warnings():  # The first opening gave them.
                whole, profile = profile, stack.enter_context(open(**options))
            before, after = (each._session._selection.stored_times() for each in (whole, profile))
            if not after.items() <= before.items():
                raise StoreError(f"{whole._origin.source} was replaced since it was opened.")
        yield stack.enter_context(profile._results({"kernel": kernel}))


def served_sources(registry: "Registry", text: str) -> list["NamedSource"]:
    """Return the profiles of a server that a name, or a list of names and globs, stands for."""
    known = [each["name"] for each in registry.describe() if not each["problem"]]
    names: list[str] = []
    for part in [text] if text in known else map(str.strip, text.split(",")):
        names += [part] if part in known else [n for n in known if fnmatchcase(n, part)] or [part]
    return [registry.find(name)[0] for name in dict.fromkeys(names)]


def varied_tags(profile: Profile) -> list[str]:
    """Return the keys that every tagged trace has and that vary, the fewest values first."""
    with profile._results({}) as results:
        tags = read_tags(results).values()
    shared = (key for key in next(iter(tags), {}) if all(key in own for own in tags))
    counts = {key: len({own[key] for own in tags}) for key in shared}
    return sorted((key for key in counts if counts[key] > 1), key=lambda key: (counts[key], key))


def comparison_with_charts(comparison: Comparison, source: str) -> dict[str, Any]:
    """Return a comparison's fields under another source's name, with its text and its charts."""
    from explorer_db.render.charts.sweep import sweep_charts

    comparison = replace(comparison, source=source)
    return comparison.to_dict() | {
        "table": asdict(comparison_blocks.table(comparison)),
        "note": comparison_note(comparison),
        "charts": [vars(chart) for chart in sweep_charts(comparison)],
    }
