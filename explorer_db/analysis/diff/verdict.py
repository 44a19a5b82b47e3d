"""A diff in a few sentences."""

from collections.abc import Iterator, Sequence

from explorer_db.analysis.diff.changes import Change, most_specific
from explorer_db.analysis.diff.sections import FLOPS, HBM_TRAFFIC
from explorer_db.analysis.diff.timings import KERNEL, PERIOD, WHOLE, Timing
from explorer_db.analysis.templates import counted, format_value

NO_TIMES = "neither run marks an execution or a step"

# A change is worth a sentence if it is this share of its section,
_MIN_SECTION_SHARE = 0.02
# and, if it is a time, this share of the change in the time of its trace.
_MIN_TIME_SHARE = 0.2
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


def verdict(timings: Sequence[Timing], changes: Sequence[Change]) -> str:
    """Describe the largest change in time, and the largest the other way. Both come sorted."""
    known = [timing for timing in timings if timing.change_ns is not None]
    if not known:
        return f"The times cannot be compared: {_why_not(timings)}."
    clear = [timing for timing in known if timing.change_ns and not timing.is_within_spread]
    first = (clear or known)[0]
    sentences = [describe_change(first, _work(first, changes))]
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


def highlights(timings: Sequence[Timing], changes: Sequence[Change]) -> Iterator[str]:
    """Yield the largest change of each section, if it matters. Waits, being effects, go last."""
    moved: dict[str, float] = {}
    for timing in timings:
        if timing.after and timing.change_ns is not None:
            moved.setdefault(timing.after.trace, 0 if timing.is_within_spread else timing.change_ns)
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


def _sentence(change: Change, where: str) -> str:
    subject = _PHRASES.get(change.section, "{}").format(change.key) + where
    was, now = format_value(change.before, change.unit), format_value(change.after, change.unit)
    match change.status:
        case "vanished":
            what = f"has gone: it was {was}"
        case "appeared":
            what = f"is new: {now}"
        case _:
            what = f"{change.status} from {was} to {now} ({signed(change.change, change.unit)})"
    return f"{subject} {what}." + (" This can be waiting." if change.may_wait else "")
