"""The time of an execution or a step, before and after."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

from explorer_db.analysis.diff.pairs import TIMING_KEYS, pair
from explorer_db.analysis.results import Row

WHOLE = "whole trace"
KERNEL = "kernel"
PERIOD = "start to start"


@dataclass(frozen=True)
class Spread:
    """A time in one run: the columns of the saved query `timings`."""

    trace: str
    measure: str
    repetitions: int | None
    median_ns: float | None
    min_ns: int | None
    q1_ns: float | None
    q3_ns: float | None
    max_ns: int | None
    warm_up_ns: int | None
    typical_ts: int | None

    @property
    def is_repeated(self) -> bool:
        """Whether more than one was timed."""
        return (self.repetitions or 0) > 1


@dataclass(frozen=True)
class Timing:
    """A time in both runs. `change` is a fraction of the earlier median; else `problem` says why.

    It `is_within_spread` if the middle halves of the two runs' repetitions overlap.
    """

    measure: str
    place: str
    before: Spread | None
    after: Spread | None
    change_ns: float | None = None
    change: float | None = None
    is_within_spread: bool | None = None
    problem: str | None = None

    @property
    def label(self) -> str:
        """What was timed, and where if that needs saying."""
        return f"{self.measure} in {self.place}" if self.place else self.measure


def compare_times(before: Sequence[Row], after: Sequence[Row], place: str) -> Iterator[Timing]:
    """Compare the rows of `timings` of two traces, either of which may have none."""
    columns = [
        column
        for column in ("nc_idx", "model")
        if any(len({row[column] for row in rows}) > 1 for rows in (before, after))
    ]
    (old, old_periods), (new, new_periods) = _split_periods(before), _split_periods(after)
    paired = pair(old, new, TIMING_KEYS)
    for each in paired.pairs:
        where = _place(place, each.after, columns)
        yield _compared(_spread(each.before), _spread(each.after), where)
        was, now = old_periods.get(_model(each.before)), new_periods.get(_model(each.after))
        if was and now:  # A run of one or two executions has none.
            yield _compared(_spread(was), _spread(now), where)
    for row in paired.before:
        where = _place(place, row, columns)
        yield Timing(row["measure"], where, _spread(row), None, problem=_unmatched("earlier"))
    for row in paired.after:
        where = _place(place, row, columns)
        yield Timing(row["measure"], where, None, _spread(row), problem=_unmatched("later"))


def _split_periods(rows: Sequence[Row]) -> tuple[list[Row], dict[object, Row]]:
    periods = {_model(row): row for row in rows if row["measure"] == PERIOD}
    return [row for row in rows if row["measure"] != PERIOD], periods


def _model(row: Row) -> object:
    return row["nc_idx"], row["model"]


def _unmatched(run: str) -> str:
    return f"it is in the {run} run and has no clear match in the other"


def _place(place: str, row: Row, columns: Sequence[str]) -> str:
    parts = (
        f"core {row[column]}" if column == "nc_idx" else row[column]
        for column in columns
        if row[column] is not None
    )
    return ", ".join(filter(None, (place, *parts)))


def _spread(row: Row) -> Spread:
    return Spread(*(row[field.name] for field in fields(Spread)))


def _compared(before: Spread, after: Spread, place: str) -> Timing:
    uncounted = WHOLE in (before.measure, after.measure)
    measure = WHOLE if uncounted else after.measure
    if not before.median_ns or not after.median_ns:
        problem = (
            "its window is unknown in a trace"
            if measure == KERNEL
            else "a trace lacks events and does not state its length"
        )
        return Timing(measure, place, before, after, problem=problem)
    if uncounted and (before.warm_up_ns or after.warm_up_ns):
        problem = "one trace has several executions, and the other does not say how many it has"
        return Timing(measure, place, before, after, problem=problem)
    within = None
    if before.is_repeated or after.is_repeated:
        lows, highs = (before.q1_ns or 0, after.q1_ns or 0), (before.q3_ns or 0, after.q3_ns or 0)
        within = max(lows) <= min(highs)
    change_ns = after.median_ns - before.median_ns
    return Timing(measure, place, before, after, change_ns, change_ns / before.median_ns, within)
