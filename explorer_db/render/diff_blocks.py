"""A diff as the blocks of a page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from explorer_db.analysis.diff.changes import Change, most_specific
from explorer_db.analysis.diff.data import DiffData
from explorer_db.analysis.diff.paths import PathComparison
from explorer_db.analysis.diff.sections import LINES, SECTIONS, Section
from explorer_db.analysis.diff.timings import Spread, Timing
from explorer_db.analysis.diff.verdict import (
    describe_move,
    highlights,
    label,
    path_of,
    path_rows,
    percent,
    signed,
)
from explorer_db.analysis.templates import counted, format_value
from explorer_db.errors import some
from explorer_db.render.blocks import Block, Bullets, Grid, Heading, Paragraph

_MAX_ROWS = 10
_MAX_TIMINGS = 6
_MAX_PATHS = 2
_MAX_MOVES = 3
_MIN_SHARE = 0.002
_MAX_KEY_LENGTH = 120
_PER = {"peak": "", "trace": ", whole trace"}


def title(diff: DiffData) -> str:
    """Name the two runs."""
    return f"Diff of {diff.before} and {diff.after}" + " (kernel alone)" * diff.kernel


def outline(diff: DiffData) -> Iterator[Block]:
    """Yield the summary first, and then the tables."""
    yield Heading(title(diff), 1)
    yield Paragraph(diff.verdict, strong=True)
    if summary := list(highlights(diff.timings, diff.changes, diff.paths)):
        yield Bullets(summary)
    if diff.warnings:
        yield from (Heading("Warnings"), Bullets(diff.warnings))
    if diff.timings:
        yield from _times(diff.timings)
    yield from _paths(diff)
    by_section = defaultdict(list)
    for change in most_specific(diff.changes):
        by_section[change.section].append(change)
    notes = defaultdict(list)
    for section in SECTIONS:
        if not (changes := by_section[section.name]):
            continue
        known = [change for change in changes if change.change is not None]
        if not known:
            side = "before" if all(change.before is None for change in changes) else "after"
            notes[f"Not recorded {side}, so not compared"].append(section.title)
        elif section.name == "totals" or any(_is_visible(change) for change in known):
            yield from _section(section, changes)
        else:
            note = "Hardly changed" if any(change.change for change in known) else "Unchanged"
            notes[note].append(section.title)
    for note, titles in notes.items():
        yield Paragraph(f"{note}: {'; '.join(titles)}.")
    if moves := list(dict.fromkeys(describe_move(c) for c in by_section[LINES] if c.moved_from)):
        more = "; JSON has the rest" * (len(moves) > _MAX_MOVES)
        listed = "; ".join(moves[:_MAX_MOVES])
        yield Paragraph(f"{counted(len(moves), 'source line')} moved {listed}{more}.")


def _paths(diff: DiffData) -> Iterator[Block]:
    """Yield a table for each of the largest changes that a critical path explains."""
    compared = [(t, path) for t in diff.timings if (path := path_of(t, diff.paths))]
    explained = [(t, path) for t, path in compared if not (path.problem or path.is_noise)]
    for timing, path in explained[:_MAX_PATHS]:
        yield from _path(timing, path, path_rows(timing, diff.changes))
    if more := len(explained[_MAX_PATHS:]):
        yield Paragraph(f"JSON has {counted(more, 'more critical path')}.")
    reasons = defaultdict(list)
    for _, path in compared:
        if path.problem or path.is_noise:
            reason = path.problem or "The time did not change by more than noise."
            reasons[reason].append(path.place or path.trace)
    for reason, places in reasons.items():
        where = f" in {some(places)}" if len(places) < len(compared) else ""
        yield Paragraph(f"No critical paths are compared{where}. {reason}")


def _path(timing: Timing, path: PathComparison, changes: Sequence[Change]) -> Iterator[Block]:
    listed = [change for change in changes if change.change][:_MAX_ROWS]
    rest = [change for change in changes if change not in listed]
    rows = []
    for name, group in (
        *((_shortened(label(change)), [change]) for change in listed),
        *[(counted(len(rest), "other row"), rest)] * bool(rest),
        ("total", changes),
    ):
        was, now = sum(c.before or 0 for c in group), sum(c.after or 0 for c in group)
        share = format_value((now - was) / (timing.change_ns or 1) + 0.0, "fraction")
        rows.append(
            [name, format_value(was, "ns"), format_value(now, "ns"), signed(now - was, "ns"), share]
        )
    yield Heading("Time on the critical path" + (f" in {path.place}" if path.place else ""))
    yield Grid(("of", "before", "after", "change", "of the change"), rows, (False, *[True] * 4))
    first, second = (
        "the whole trace" if index is None else f"execution {index}"
        for index in (path.before_execution, path.after_execution)
    )
    yield Paragraph(
        f"This compares {first} of the earlier run with {second} of the later. "
        "Work can leave or join the path without changing itself."
    )


def _shortened(key: str) -> str:
    return key if len(key) <= _MAX_KEY_LENGTH else key[: _MAX_KEY_LENGTH - 3] + "..."


def _times(timings: Sequence[Timing]) -> Iterator[Block]:
    sides = [side for each in timings for side in (each.before, each.after) if side]
    has_spread = any(side.is_repeated for side in sides)
    rows = []
    for each in timings[:_MAX_TIMINGS]:
        change = (
            ("unknown", "")
            if each.problem
            else (signed(each.change_ns, "ns"), percent(each.change))
        )
        rows.append([each.label, _median(each.before), _median(each.after), *change])
        if any(side and side.is_repeated for side in (each.before, each.after)):
            for name, column in (
                ("shortest", "min_ns"),
                ("longest", "max_ns"),
                ("count", "repetitions"),
            ):
                unit = "count" if name == "count" else "ns"
                cells = (
                    format_value(getattr(s, column), unit) if s else ""
                    for s in (each.before, each.after)
                )
                rows.append([f"  {name}", *cells, "", ""])
    yield Heading("Median time" if has_spread else "Time")
    yield Grid(("of", "before", "after", "change", "%"), rows, (False, True, True, True, True))
    notes = []
    if any(side.warm_up_ns for side in sides):
        notes.append("The first of several is left out as warm-up.")
    if len(timings) > _MAX_TIMINGS:
        notes.append(f"JSON has {counted(len(timings) - _MAX_TIMINGS, 'more time')}.")
    if notes:
        yield Paragraph(" ".join(notes))


def _median(side: Spread | None) -> str:
    return format_value(side.median_ns, "ns") if side else "no match"


def _is_visible(change: Change) -> bool:
    return (change.share or 0) >= _MIN_SHARE


def _section(section: Section, changes: Sequence[Change]) -> Iterator[Block]:
    """Merge the traces in which a key went the same way into the row of its largest change."""
    is_totals = section.name == "totals"
    groups: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for change in changes:
        if (change.before or change.after) if is_totals else _is_visible(change):
            groups[change.key, change.status].append(change)
    listed = list(groups.values())[: None if is_totals else _MAX_ROWS]
    if not listed:
        return
    pers = {change.per for change in changes}
    has_places = len({change.place for change in changes}) > 1
    per = " or ".join(sorted(pers))
    yield Heading(section.title + _PER.get(per, f", per {per}"))
    names = ["of", *["trace"] * has_places, "before", "after", "change", "%"]
    numeric = [at > has_places for at in range(len(names))]
    yield Grid(names, [_row(group, has_places) for group in listed], numeric)
    if is_totals:
        return
    unknown = sum(change.change is None for change in changes)
    smaller = sum(bool(change.change) for change in changes) - sum(map(len, listed))
    rest = [counted(smaller, "smaller change")] * bool(smaller)
    rest += [f"{counted(unknown, 'figure')} that only one run recorded"] * bool(unknown)
    if rest:
        yield Paragraph(f"JSON also has {' and '.join(rest)}.")


def _row(group: Sequence[Change], has_places: bool) -> list[str]:
    change = max(group, key=lambda each: abs(each.change or 0))
    key = _shortened(label(change))
    place = change.place + (f" and {len(group) - 1:,} more" if len(group) > 1 else "")
    relative: str = change.status
    if change.status in ("grew", "shrank") and change.before and change.change:
        relative = percent(change.change / change.before)
    amount = signed(change.change, change.unit) if change.change else ""
    figures = (format_value(value, change.unit) for value in (change.before, change.after))
    return [key, *[place] * has_places, *figures, amount, relative]
