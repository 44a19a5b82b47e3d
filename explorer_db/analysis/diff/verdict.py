"""A diff in a few sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from explorer_db.analysis.diff.changes import Change, most_specific
from explorer_db.analysis.diff.paths import OFF_MEDIAN, PathComparison
from explorer_db.analysis.diff.sections import FLOPS, HBM_TRAFFIC, PATH, without_folders
from explorer_db.analysis.diff.timings import KERNEL, PERIOD, WHOLE, Timing
from explorer_db.analysis.templates import counted, format_value

NO_TIMES = "neither run marks an execution or a step"

# A change is worth a sentence if it is this share of its section,
_MIN_SECTION_SHARE = 0.02
# and, if it is a time, this share of the change in the time of its trace.
_MIN_TIME_SHARE = 0.2
# The verdict names work whose change on the path is this share of the largest such change.
_MIN_PATH_SHARE = 0.2
_MAX_PATH_PARTS = 3
_MOST_OF_IT = 0.8
_SUBJECTS = {
    "execution": "An execution",
    KERNEL: "The kernel",
    "step": "A step",
    PERIOD: "The time from one execution's start to the next one's",
    WHOLE: "The trace's time",
}
_PHRASES = {
    "tensors": "Traffic of {}",
    "time_budget": "Time counted as '{}'",
    "source_lines": "Engine time of {}",
    "layers": "Active time of the layer {}",
    "opcodes": "Active time of {}",
    "collectives": "Time in {}",
    "operators": "Self time of {}",
    "kernels": "Time in the kernel {}",
    "runtime": "Self time of {}",
    "memory": "Peak HBM use ({})",
}


def verdict(
    timings: Sequence[Timing], changes: Sequence[Change], paths: Sequence[PathComparison]
) -> str:
    """Describe the largest change in time, and the largest the other way. Both come sorted."""
    known = [timing for timing in timings if timing.change_ns is not None]
    if not known:
        return f"The times cannot be compared: {_why_not(timings)}."
    clear = [timing for timing in known if timing.change_ns and not timing.is_within_spread]
    first = (clear or known)[0]
    sentences = [describe_change(first, _work(first, changes))]
    # A job's largest change may be timed by the host, and explained by a device trace.
    for timing in (first, *clear):
        if explanation := _explanation(timing, changes, paths, is_first=timing is first):
            sentences.append(explanation)
            break
    grew = [timing for timing in clear if (timing.change_ns or 0) > 0]
    shrank = [timing for timing in clear if (timing.change_ns or 0) < 0]
    if grew and shrank:
        sentences.append(describe_change(shrank[0] if first is grew[0] else grew[0]))
    if len(timings) > 1:
        counts = {
            "grew": len(grew),
            "shrank": len(shrank),
            "did not clearly change": len(known) - len(clear),
            "cannot be compared": len(timings) - len(known),
        }
        tally = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        sentences.append(f"Of {counted(len(timings), 'time')} measured, {tally}.")
    return " ".join(sentences)


def describe_change(timing: Timing, addition: str = "") -> str:
    """Write a sentence on a time that both runs have."""
    subject = _SUBJECTS[timing.measure] + (f" in {timing.place}" if timing.place else "")
    was, now = (side.median_ns if side else None for side in (timing.before, timing.after))
    if not timing.change_ns:
        return f"{subject} is unchanged at {format_value(now, 'ns')}{addition}."
    figures = f"{signed(timing.change_ns, 'ns')}, {percent(timing.change)}"
    span = f"from {format_value(was, 'ns')} to {format_value(now, 'ns')}"
    noise = " That is within the runs' own spread." if timing.is_within_spread else ""
    return f"{subject} went {span} ({figures}){addition}.{noise}"


def path_rows(timing: Timing, changes: Sequence[Change]) -> list[Change]:
    """Return the rows that add up to a time's change."""
    own = (PATH, timing.after and timing.after.trace, timing.place)
    return [change for change in changes if (change.section, change.trace, change.place) == own]


def path_of(timing: Timing, paths: Sequence[PathComparison]) -> PathComparison | None:
    """Return the comparison of a time's critical paths, if it is a device trace's."""
    own = (timing.after and timing.after.trace, timing.place)
    return next((path for path in paths if (path.trace, path.place) == own), None)


def label(change: Change) -> str:
    """Write a change's key, with the move if its line has moved."""
    if change.moved_from is None or change.moved_to is None:
        return change.key
    return f"{change.work + ', ' if change.work else ''}moved {describe_move(change)}"


def describe_move(change: Change) -> str:
    """Write a moved line's two places, without the folders that they share."""
    was, now = change.moved_from or "", change.moved_to or ""
    if without_folders(was) != without_folders(now):
        was, now = without_folders(was), without_folders(now)
    while "/" in was and was.partition("/")[0] == now.partition("/")[0]:
        was, now = was.partition("/")[2], now.partition("/")[2]
    return f"from {was} to {now}"


def highlights(
    timings: Sequence[Timing], changes: Sequence[Change], paths: Sequence[PathComparison]
) -> Iterator[str]:
    """Yield the largest change of each section, if it matters. Waits, being effects, go last."""
    moved: dict[str, float] = {}
    for timing in timings:
        if timing.after and timing.change_ns is not None:
            path = path_of(timing, paths)
            is_noise = timing.is_within_spread or (path and path.is_noise)
            moved.setdefault(timing.after.trace, 0 if is_noise else timing.change_ns)
    best: dict[tuple[str, bool], Change] = {}
    for change in most_specific(changes):
        if not change.change or (change.share or 0) < _MIN_SECTION_SHARE:
            continue
        if change.unit == "ns":
            whole = moved.get(change.trace)
            if whole == 0 or (whole is not None and change.change / whole < _MIN_TIME_SHARE):
                continue
        if change.section in _PHRASES or (change.section, change.key) == ("totals", HBM_TRAFFIC):
            kept = best.setdefault((change.section, change.may_wait), change)
            # Of two waits, that of a named operation says more than a remainder.
            if kept.key.startswith("(") and not change.key.startswith("("):
                best[change.section, change.may_wait] = change
    for change in sorted(best.values(), key=lambda change: change.may_wait):
        has_other_traces = any(
            c.section == change.section and c.trace != change.trace for c in changes
        )
        yield _sentence(change, f" in {change.place}" if has_other_traces else "")


def signed(value: float | None, unit: str) -> str:
    """Write a change with its sign."""
    return ("+" if value and value > 0 else "") + format_value(value, unit)


def percent(fraction: float | None) -> str:
    """Write a relative change with its sign."""
    if fraction is not None and 0 < abs(fraction) < 1e-4:
        return "under 0.01%"
    sign = "" if not fraction else "+" if fraction > 0 else "-"
    return sign + format_value(fraction and abs(fraction), "fraction")


def _why_not(timings: Sequence[Timing]) -> str:
    return f"for {timings[0].label}, {timings[0].problem}" if timings else NO_TIMES


def _work(timing: Timing, changes: Sequence[Change]) -> str:
    for change in changes:
        is_flops = (change.section, change.key, change.place) == ("totals", FLOPS, timing.place)
        if is_flops and change.before and change.change is not None:
            if not change.change:
                return ", at equal FLOPs"
            return f", and FLOPs changed by {percent(change.change / change.before)}"
    return ""


def _explanation(
    timing: Timing, changes: Sequence[Change], paths: Sequence[PathComparison], *, is_first: bool
) -> str | None:
    if (path := path_of(timing, paths)) is None:
        return None
    if path.is_noise and is_first and timing.change_ns and not timing.is_within_spread:
        same = "Both runs ran the same instructions, and the" if path.same_instructions else "The"
        return f"{same} change is too small to tell from noise."
    by_work = defaultdict(list)
    for change in path_rows(timing, changes):
        if change.work != OFF_MEDIAN:
            by_work[change.work or ""].append(change)
    sums = {work: sum(row.change or 0 for row in rows) for work, rows in by_work.items()}
    largest = sorted(sums, key=lambda work: -abs(sums[work]))
    along = [work for work in largest if sums[work] * (timing.change_ns or 0) > 0]
    if not along:
        return None
    against = [work for work in largest if sums[work] and work not in along]

    def parts(works: Sequence[str]) -> str:
        return ", ".join(
            f"{signed(sums[work], 'ns')} from {_placed(work, by_work[work], sums[work])}"
            for work in works
            if abs(sums[work]) >= _MIN_PATH_SHARE * abs(sums[along[0]])
        )

    where = "" if is_first else f" of {timing.place or path.trace}"
    if any(side and side.warm_up_ns for side in (timing.before, timing.after)):
        where += f" (execution {path.before_execution} against {path.after_execution})"
    offset = parts(against[:_MAX_PATH_PARTS])
    return f"On the critical path{where}, the change is {parts(along[:_MAX_PATH_PARTS])}" + (
        f", against {offset}." if offset else "."
    )


def _placed(work: str, rows: Sequence[Change], total: float) -> str:
    """Add the source line, if one has most of the work's change."""
    most = max(rows, key=lambda row: (row.change or 0) / total)
    is_most = _MOST_OF_IT <= (most.change or 0) / total <= 1 / _MOST_OF_IT
    return most.key if is_most else work


def _sentence(change: Change, where: str) -> str:
    subject = _PHRASES.get(change.section, "{}").format(change.key) + where
    if change.moved_from:
        subject = _PHRASES[change.section].format(f"the line {label(change)}") + where
    was, now = format_value(change.before, change.unit), format_value(change.after, change.unit)
    match change.status:
        case "vanished":
            what = f"has gone: it was {was}"
        case "appeared":
            what = f"is new: {now}"
        case _:
            what = f"{change.status} from {was} to {now} ({signed(change.change, change.unit)})"
    return f"{subject} {what}." + (" This can be waiting." if change.may_wait else "")
