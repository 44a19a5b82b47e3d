"""Saved queries on 20 million instructions, against a running-maximum pass and against pandas."""

from collections.abc import Iterator

from benchmarks.harness import Bench
from benchmarks.stored import Stored, ask, stored
from benchmarks.table import Row, Target, time_at_most

_PASSES = 2
_SLOWEST_SHOWN = 5
_TIMES_PANDAS = 10


def run(bench: Bench) -> Iterator[Row]:
    """Time everything inside its process, after imports."""
    profile = stored(bench)
    yield from _slowest(profile)
    yield from _against_pandas(profile)


def _slowest(profile: Stored) -> Iterator[Row]:
    """Run every saved query. Show the slowest, and any other that misses the target."""
    yield Row(profile.label, "one running-maximum pass", profile.one_pass)
    _, names = ask("names")
    costs = {name: ask("saved", profile.path, name)[0] for name in names}
    for place, name in enumerate(sorted(names, key=lambda name: -costs[name].wall_s), 1):
        target = time_at_most(_PASSES, costs[name], profile.one_pass)
        if place <= _SLOWEST_SHOWN or not target.met:
            contender = f"`{name}`, number {place} of {len(names)} by time"
            yield Row(profile.label, contender, costs[name], [target])


def _against_pandas(profile: Stored) -> Iterator[Row]:
    parquet = profile.path.with_suffix(".parquet")
    if not parquet.exists():
        partial = parquet.with_suffix(".partial")
        ask("to_parquet", profile.path, partial)
        partial.rename(parquet)
    theirs, expected = ask("pandas_engines", parquet, rounds=3)
    ours, active = ask("engines", profile.path, rounds=3)
    # The ingest merges in picoseconds, whereas each instruction's row is cut to nanoseconds.
    if active.keys() != expected.keys() or any(
        abs(active[engine] - ns) > rows for engine, (ns, rows) in expected.items()
    ):
        raise SystemExit(f"`engines` gives {active}, but pandas {expected}.")
    speed = theirs.wall_s / ours.wall_s
    target = Target(f"{speed:.1f}x as fast, at least {_TIMES_PANDAS}x", speed >= _TIMES_PANDAS)
    yield Row(profile.label, "pandas, merging the instructions from Parquet", theirs)
    yield Row(profile.label, "`engines`", ours, [target])
