"""A diff as the blocks of a page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from explorer_db.analysis.diff.changes import Change, most_specific
from explorer_db.analysis.diff.data import DiffData
from explorer_db.analysis.diff.sections import SECTIONS, Section
from explorer_db.analysis.diff.timings import Spread, Timing
from explorer_db.analysis.diff.verdict import highlights, percent, signed
from explorer_db.analysis.templates import counted, format_value
from explorer_db.render.blocks import Block, Bullets, Grid, Heading, Paragraph

_MAX_ROWS = 10
_MAX_TIMINGS = 6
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
    if summary := list(highlights(diff.timings, diff.changes)):
        yield Bullets(summary)
    if diff.warnings:
        yield from (Heading("Warnings"), Bullets(diff.warnings))
    if diff.timings:
        yield from _times(diff.timings)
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
            label = "Hardly changed" if any(change.change for change in known) else "Unchanged"
            notes[label].append(section.title)
    for label, titles in notes.items():
        yield Paragraph(f"{label}: {'; '.join(titles)}.")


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
            for label, column in (
                ("shortest", "min_ns"),
                ("longest", "max_ns"),
                ("count", "repetitions"),
            ):
                unit = "count" if label == "count" else "ns"
                cells = (
                    format_value(getattr(s, column), unit) if s else ""
                    for s in (each.before, each.after)
                )
                rows.append([f"  {label}", *cells, "", ""])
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
    key = (
        change.key
        if len(change.key) <= _MAX_KEY_LENGTH
        else change.key[: _MAX_KEY_LENGTH - 3] + "..."
    )
    place = change.place + (f" and {len(group) - 1:,} more" if len(group) > 1 else "")
    relative: str = change.status
    if change.status in ("grew", "shrank") and change.before and change.change:
        relative = percent(change.change / change.before)
    amount = signed(change.change, change.unit) if change.change else ""
    figures = (format_value(value, change.unit) for value in (change.before, change.after))
    return [key, *[place] * has_places, *figures, amount, relative]
