"""Makes a diff of two runs."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from explorer_db.analysis.diff.changes import Change, Side, compare_metrics, matched_lines
from explorer_db.analysis.diff.coverage import losses, subsets
from explorer_db.analysis.diff.data import DiffData
from explorer_db.analysis.diff.pairs import TRACE_KEYS, pair
from explorer_db.analysis.diff.paths import PathComparison, compare_paths
from explorer_db.analysis.diff.run import Run
from explorer_db.analysis.diff.sections import PATH, SECTIONS
from explorer_db.analysis.diff.timings import Timing, compare_times
from explorer_db.analysis.diff.verdict import verdict
from explorer_db.analysis.diff.warnings import cautions, incomparable
from explorer_db.analysis.results import Row
from explorer_db.errors import some

_KINDS = ("framework", "system", "device")  # From the whole job inwards.
_MAX_LOSSES = 6
_SIMULATED = "one run is simulated, and the other is from hardware or from another simulator"


def build_diff(before: Run, after: Run) -> DiffData:
    """Pair the traces of two runs, and compare each pair."""
    old, new = (_comparable(run.setups) for run in (before, after))
    paired = pair(old, new, TRACE_KEYS)
    kinds = Counter(row["kind"] for row in (*old, *paired.after))
    timings: list[Timing] = []
    changes: list[Change] = []
    paths: list[PathComparison] = []
    places = defaultdict(list)
    for each in paired.pairs:
        sides = Side(before, each.before), Side(after, each.after)
        place = _place(each.after, kinds)
        times = list(compare_times(sides[0].timings, sides[1].timings, place))
        if not incomparable(each.before, each.after):
            timings += times
            lines = matched_lines(*sides)
            changes += compare_metrics(*sides, place, lines)
            for timing in times:
                if each.after["kind"] == "device" and timing.change_ns is not None:
                    compared, parts = compare_paths(*sides, timing, lines or {})
                    paths.append(compared)
                    changes += parts
        else:
            timings += (
                Timing(t.measure, t.place, t.before, t.after, problem=_SIMULATED) for t in times
            )
        for caution in cautions(*sides):
            places[caution].append(place)
    runs = ((before, "earlier"), (after, "later"))
    lost = [text for run in runs for text in losses(*run)]
    warnings = [text for run in runs for text in subsets(*run)] + lost[:_MAX_LOSSES]
    warnings += [
        text if len(where) == len(paired.pairs) else f"In {some(where)}: {text}"
        for text, where in places.items()
    ]
    for name, run, left in (("earlier", before, paired.before), ("later", after, paired.after)):
        if left:
            traces = some([f"{row['trace']} ({row['kind']} trace)" for row in left])
            warnings.append(f"Nothing in the other run clearly matches the {name} run's {traces}.")
        for row in left:
            rows = run.rows("timings", row["trace"])
            alone = (rows, []) if left is paired.before else ([], rows)
            timings += compare_times(*alone, _place(row, kinds))
    order = {PATH: -1} | {section.name: at for at, section in enumerate(SECTIONS)}
    timings.sort(key=lambda timing: (timing.change_ns is None, -abs(timing.change_ns or 0)))
    changes.sort(key=lambda change: (order[change.section], _rank(change)))
    return DiffData(
        before=before.source,
        after=after.source,
        verdict=verdict(timings, changes, paths),
        warnings=warnings,
        pairs=[(each.before["trace"], each.after["trace"]) for each in paired.pairs],
        timings=timings,
        changes=changes,
        losses=lost,
        paths=paths,
    )


def _place(setup: Row, kinds: Counter[str]) -> str:
    """Names of traces are long, so use one only among others of its kind."""
    if kinds[setup["kind"]] > 1:
        return str(setup["trace"])
    return f"the {setup['kind']} trace" if len(kinds) > 1 else ""


def _comparable(setups: Sequence[Row]) -> list[Row]:
    return [row for kind in _KINDS for row in setups if row["kind"] == kind]


def _rank(change: Change) -> tuple[bool, float]:
    """Totals are in several units, so they keep their order."""
    if change.section == "totals":
        return False, 0
    return change.change is None, -abs(change.change or 0)
