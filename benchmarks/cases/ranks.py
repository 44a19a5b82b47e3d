"""The report on a synthetic job of 26 ranks, and of 256: its time may grow as the ranks do."""

from collections.abc import Iterator

from benchmarks.harness import PYTHON, Bench, Measurement, measure
from benchmarks.stored import ask, profile_path
from benchmarks.table import Row, time_at_most

_RANKS = (26, 256)


def run(bench: Bench) -> Iterator[Row]:
    """Time both inside their processes, so that start-up does not flatter the ratio."""
    few, many = (max(2, round(ranks * bench.scale)) for ranks in _RANKS)
    small, large = _report(bench, few), _report(bench, many)
    target = time_at_most(round(many / few, 2), large, small)
    yield Row(f"synthetic, {few} ranks", "explorer-db report", small)
    yield Row(f"synthetic, {many} ranks", "explorer-db report", large, [target])


def _report(bench: Bench, ranks: int) -> Measurement:
    path = profile_path(bench, f"ranks-{ranks}")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        measure([PYTHON, "-m", "benchmarks.job_inputs", path, str(ranks)])
    cost, traces = ask(bench, "report", path, rounds=3)
    if traces != dict.fromkeys(("device", "system", "framework"), ranks):
        raise SystemExit(f"{path} should have three traces for each of {ranks} ranks: {traces}")
    return cost
