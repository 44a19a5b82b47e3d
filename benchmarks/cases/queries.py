"""Saved queries on 20 million instructions, against the release's."""

from collections.abc import Iterator

from benchmarks.harness import WORKING_TREE, Bench, Measurement, median
from benchmarks.release import release
from benchmarks.stored import ask, stored_label, stored_path
from benchmarks.table import Row, time_at_most

_MAX_SLOWDOWN = 1.3
_SLOWEST_SHOWN = 5


def run(bench: Bench) -> Iterator[Row]:
    """Run every saved query of the release. Show the slowest, and the most slowed."""
    old, label = release(bench), stored_label(bench)
    paths = {version: stored_path(bench, version) for version in (old, WORKING_TREE)}

    def once(name: str) -> list[Measurement]:
        return [ask(bench, "saved", path, name, version=own)[0] for own, path in paths.items()]

    def both(name: str) -> list[Measurement]:
        runs = [once(name)]
        if runs[0][1].wall_s > _MAX_SLOWDOWN * runs[0][0].wall_s:  # Noise alone can do that.
            runs += [once(name) for _ in range(bench.rounds(3) - 1)]
        return [median(own) for own in zip(*runs, strict=True)]

    _, names = ask(bench, "names", version=old)
    costs = {name: both(name) for name in names[: max(2, round(len(names) * bench.scale))]}
    most_slowed = max(costs, key=lambda name: costs[name][1].wall_s / costs[name][0].wall_s)
    for place, name in enumerate(sorted(costs, key=lambda name: -costs[name][1].wall_s), 1):
        before, ours = costs[name]
        target = time_at_most(_MAX_SLOWDOWN, ours, before)
        if place <= _SLOWEST_SHOWN or name == most_slowed or not target.met:
            yield Row(label, f"{old.name} `{name}`", before)
            yield Row(label, f"`{name}`, number {place} of {len(costs)} by time", ours, [target])
