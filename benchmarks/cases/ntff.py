"""NTFF with its NEFF: 500 MB against DuckDB alone storing the same rows, and 5 GB against that."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import EXPLORER_DB, MB, PYTHON, Bench, Measurement, measure
from benchmarks.table import Row, Target, memory_under
from tests.captures import CAPTURES

_USUAL_MB, _LARGE_MB = 500, 5000
_PEAK_MB = 1500
_MIN_RATE = 0.6
_MAX_SLOWDOWN = 1.3
_REAL = CAPTURES / "device/trn2-v6/attention_decode"
_BASELINE = (PYTHON, "-m", "benchmarks.arrow_baseline")


def run(bench: Bench) -> Iterator[Row]:
    """Measure a synthetic trace and, if it is there, a real one that is repeated."""
    yield from _compare(bench, "synthetic", bench.input("synthetic-ntff", _USUAL_MB, suffix=""))
    if not _REAL.exists():
        print("No real captures (set REFERENCE_DATA): synthetic input only.", file=sys.stderr)
        return
    usual = bench.input("real-ntff", _USUAL_MB, _REAL.resolve(), suffix="")
    baseline, ours = _compare(bench, "real, repeated", usual)
    yield from (baseline, ours)

    # This input is not kept, and has no baseline, whose rows as Arrow would take tens of GB.
    with bench.scratch() as scratch:
        maker = replace(bench, work=Path(scratch))
        large = maker.input("real-ntff", _LARGE_MB, _REAL.resolve(), suffix="")
        cost, size = _ingest(large, Path(scratch))[0], _megabytes(large)
    ratio = (cost.wall_s / size) / (ours.cost.wall_s / _megabytes(usual))
    text = f"{ratio:.2f}x the smaller file's time per byte, at most {_MAX_SLOWDOWN}x"
    targets = Target(text, ratio <= _MAX_SLOWDOWN), memory_under(_PEAK_MB, cost)
    contender = f"explorer-db ingest, {size / cost.wall_s:.1f} MB/s"
    yield Row(f"real, repeated, {size:.0f} MB", contender, cost, targets)


def _megabytes(folder: Path) -> float:
    return (folder / "profile.ntff").stat().st_size / MB


def _ingest(folder: Path, workspace: Path) -> tuple[Measurement, Path]:
    """With --strict, an ingest that is quick because it skipped records fails the benchmark."""
    cost = measure([*EXPLORER_DB, "ingest", folder, "--strict", "--workspace", workspace])
    [profile] = workspace.glob("*.duckdb")
    return replace(cost, stored_bytes=profile.stat().st_size), profile


def _compare(bench: Bench, kind: str, folder: Path) -> tuple[Row, Row]:
    size = _megabytes(folder)
    with bench.scratch() as scratch:
        ours, profile = _ingest(folder, Path(scratch))
        copy = Path(scratch, "baseline.duckdb")
        measure([*_BASELINE, "dump", profile, scratch])
        baseline = measure([*_BASELINE, "store", scratch, copy, str(round(size * MB))])
        baseline = replace(baseline, stored_bytes=copy.stat().st_size)
    label, rate = f"{kind}, {size:.0f} MB", baseline.wall_s / ours.wall_s
    text = f"{rate:.0%} of the baseline's rate, at least {_MIN_RATE:.0%}"
    targets = Target(text, rate >= _MIN_RATE), memory_under(_PEAK_MB, ours)
    return (
        Row(label, f"DuckDB from Arrow, {size / baseline.wall_s:.1f} MB/s", baseline),
        Row(label, f"explorer-db ingest, {size / ours.wall_s:.1f} MB/s", ours, targets),
    )
