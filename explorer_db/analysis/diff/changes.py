"""What grew, shrank, appeared and vanished in one pair of traces."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from explorer_db.analysis.diff.lines import match_lines
from explorer_db.analysis.diff.run import Run
from explorer_db.analysis.diff.sections import (
    LINES,
    NO_LINE,
    SECTIONS,
    Metric,
    Section,
    without_folders,
)
from explorer_db.analysis.diff.timings import PERIOD
from explorer_db.analysis.diff.typical import TypicalPath
from explorer_db.analysis.results import Row

Status = Literal["grew", "shrank", "appeared", "vanished", "same", "unknown"]
Metrics = Mapping[str, Metric]
Moves = Mapping[str, tuple[str, str]]


@dataclass(frozen=True)
class Change:
    """A figure `per` execution, step or trace, or at its peak. What was not recorded is None.

    `trace` is the later run's, and `place` what the text calls it. `share` is the change's size
    beside the section's total, or in `totals` beside the figure. A layer is part of its `parent`.
    On the critical path, `work` is the key without its source line. A line that has another number,
    file or folder in the later run has both its places.
    """

    section: str
    key: str
    trace: str
    place: str
    unit: str
    per: str
    before: float | None
    after: float | None
    change: float | None
    share: float | None
    status: Status
    may_wait: bool
    parent: str | None
    work: str | None = None
    moved_from: str | None = None
    moved_to: str | None = None


class Side:
    """One trace of one run."""

    def __init__(self, run: Run, setup: Row) -> None:
        self.setup = setup
        self.kind: str = "summary" if setup["capture"] == "summary" else setup["kind"]
        self.timings = run.rows("timings", setup["trace"])
        self._run = run
        self.counts = [
            row["repetitions"] + (row["warm_up_ns"] is not None)
            for row in self.timings
            if row["repetitions"] and row["measure"] != PERIOD
        ]
        """How often each model or step ran, warm-up included. Empty if the trace does not say."""

    @property
    def lacks_totals(self) -> bool:
        """Whether its sums are only lower bounds."""
        return self.kind == "device" and bool(self.setup["is_sampled"])

    @property
    def traces_python(self) -> bool:
        """Whether the framework recorded every Python call, which slows it."""
        rows = self._run.rows("span_times", self.setup["trace"]) if self.kind == "framework" else []
        return any(row["category"] == "python_function" for row in rows)

    @property
    def line_work(self) -> list[Row]:
        """The rows of that query, which is not run for a trace without source lines."""
        trace = self.setup["trace"]
        has_totals = self.kind == "device" and not self.lacks_totals
        if has_totals and any(row["source_line"] for row in self._run.rows("source_lines", trace)):
            return self._run.rows("line_work", trace)
        return []

    def path(self, ts: int | None) -> TypicalPath | str:
        """Return the critical path of the execution that runs at a time, or why it has none."""
        if self.kind == "summary":
            return "It is a summary."
        return "It lacks events." if self.lacks_totals else self._run.path(self.setup["trace"], ts)

    def metrics(self, section: Section) -> Metrics:
        """Return a section's figures for one execution or step."""
        if self.kind not in section.kinds or self.lacks_totals:
            return {}
        whole = self._read(section, None)
        count = sum(self.counts)
        if self.kind != "device" or count < 2:  # `span_times` has divided already.
            return whole
        # With several models, leaving out the first execution would change their mix.
        warm_up = self._read(section, 0) if len(self.counts) == 1 else {}
        if len(self.counts) == 1:
            if not warm_up:  # What to take away is unknown.
                return {}
            count -= 1
        steady = {}
        for key, metric in whole.items():
            first = warm_up[key].value if key in warm_up else 0
            value = (
                None if metric.value is None or first is None else (metric.value - first) / count
            )
            steady[key] = metric._replace(value=value)
        return steady

    def _read(self, section: Section, execution: int | None) -> Metrics:
        trace = self.setup["trace"]
        rows = [row for query in section.queries for row in self._run.rows(query, trace, execution)]
        return _summed(section.read(rows))


def basis(before: Side, after: Side) -> str | None:
    """Return what the figures of two traces are for, or None if that is not alike."""
    if before.counts and after.counts:
        return "step" if before.kind == "framework" else "execution"
    counted = sum(before.counts) + sum(after.counts)
    return "trace" if counted <= (before.setup["kind"] == "device") else None


def matched_lines(before: Side, after: Side) -> dict[str, str] | None:
    """Return the later name of each earlier source line, or None unless both traces have lines."""
    if not (old := before.line_work) or not (new := after.line_work):
        return None
    return match_lines(old, new, (sum(before.counts) or 1, sum(after.counts) or 1))


def compare_metrics(
    before: Side, after: Side, place: str, lines: Mapping[str, str] | None
) -> Iterator[Change]:
    """Yield a change for each key that either trace has a figure for."""
    for section in SECTIONS:
        if (per := "peak" if section.is_level else basis(before, after)) is None:
            continue
        old, new = before.metrics(section), after.metrics(section)
        moves: Moves = {}
        if section.name == LINES and lines is not None:
            old, new, moves = _with_matched_lines(old, new, lines)
        else:
            old, new = _with_fallback_keys(old, new, section)
        total = max(section.total(old), section.total(new))
        known = [
            set() if side.setup["is_sampled"] else {a.family for a in metrics.values()} - {None}
            for side, metrics in ((before, old), (after, new))
        ]
        for key, metric in {**old, **new}.items():
            was, now = (
                metrics[key].value if key in metrics else 0 if metric.family in families else None
                for metrics, families in zip((old, new), known, strict=True)
            )
            if was is None and now is None:
                continue
            change = share = None
            if was is not None and now is not None:
                change = 0 if math.isclose(was, now, rel_tol=1e-12) else now - was
                share = abs(change) / ((max(was, now) if section.name == "totals" else total) or 1)
            yield Change(
                section=section.name,
                key=key,
                trace=after.setup["trace"],
                place=place,
                unit=metric.unit,
                per=per,
                before=was,
                after=now,
                change=change,
                share=share,
                status=status(was, now, change),
                may_wait=metric.may_wait,
                parent=metric.parent,
                moved_from=moves[key][0] if key in moves else None,
                moved_to=moves[key][1] if key in moves else None,
            )


def most_specific(changes: Sequence[Change]) -> list[Change]:
    """Leave out each layer whose change is, within a tenth, that of one layer below it."""
    sizes = {(each.section, each.place, each.key): each.change for each in changes}
    explained = set()
    for each in changes:
        above = (each.section, each.place, each.parent or "")
        if each.change and math.isclose(each.change, sizes.get(above) or 0, rel_tol=0.1):
            explained.add(above)
    return [each for each in changes if (each.section, each.place, each.key) not in explained]


def status(was: float | None, now: float | None, change: float | None) -> Status:
    """Say which way a figure went."""
    if not change:
        return "unknown" if change is None else "same"
    if change > 0:
        return "grew" if was else "appeared"
    return "shrank" if now else "vanished"


def _summed(metrics: Iterable[Metric]) -> Metrics:
    sums: dict[str, Metric] = {}
    for metric in metrics:
        if (earlier := sums.get(metric.key)) is None:
            sums[metric.key] = metric
        elif earlier.value is not None:
            value = None if metric.value is None else earlier.value + metric.value
            sums[metric.key] = earlier._replace(value=value)
    return sums


def _with_matched_lines(
    old: Metrics, new: Metrics, lines: Mapping[str, str]
) -> tuple[Metrics, Metrics, Moves]:
    """Key a matched line by its later place, without the folders if only those differ."""
    names = Counter(map(without_folders, {*new, *lines.values()}))
    later = {}
    for was, now in lines.items():
        short = without_folders(now)
        is_enough = was != now and without_folders(was) == short and names[short] == 1
        later[now] = short if is_enough else now
    taken = {*new, *later, *later.values()} - {NO_LINE}
    earlier = {key: f"{key} (earlier run)" for key in old if key in taken}
    earlier |= {was: later[now] for was, now in lines.items()}
    old, new = (
        _summed(metric._replace(key=keys.get(key, key)) for key, metric in metrics.items())
        for metrics, keys in ((old, earlier), (new, later))
    )
    return old, new, {later[now]: (was, now) for was, now in lines.items() if was != now}


def _with_fallback_keys(old: Metrics, new: Metrics, section: Section) -> tuple[Metrics, Metrics]:
    """Rename the keys that only one run has, where that gives them a match in the other."""
    fallback = {key: section.fallback_key(key) for key in old.keys() ^ new.keys()}
    shared = {fallback[key] for key in old.keys() - new.keys()}
    shared &= {fallback[key] for key in new.keys() - old.keys()}

    def renamed(metrics: Metrics) -> Metrics:
        return _summed(
            metric._replace(key=fallback[key]) if fallback.get(key) in shared else metric
            for key, metric in metrics.items()
        )

    return renamed(old), renamed(new)
