"""1 GB of NTFF with its NEFF: an ingest against DuckDB alone storing the same rows from Arrow."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import EXPLORER_DB, MB, PYTHON, Bench, measure
from benchmarks.table import Row, memory_under, time_at_most
from tests.captures import CAPTURES

_MEGABYTES = 1000
_AIM_MB_PER_S = 15
_REAL = CAPTURES / "device/trn2-v6/attention_decode"
_BASELINE = (PYTHON, "-m", "benchmarks.arrow_baseline")


def run(bench: Bench) -> Iterator[Row]:
    """Measure both on a synthetic trace and, if it is there, on a real one that is repeated."""
    yield from _compare(bench, "synthetic", bench.input("synthetic-ntff", _MEGABYTES, suffix=""))
    if _REAL.exists():
        folder = bench.input("real-ntff", _MEGABYTES, _REAL.resolve(), suffix="")
        yield from _compare(bench, "real, repeated", folder)
    else:
        print("No real captures (set REFERENCE_DATA): synthetic input only.", file=sys.stderr)


def _compare(bench: Bench, kind: str, folder: Path) -> Iterator[Row]:
    """With --strict, an ingest that is quick because it skipped records fails the benchmark."""
    size = (folder / "profile.ntff").stat().st_size
    with bench.scratch() as scratch:
        ours = measure([*EXPLORER_DB, "ingest", folder, "--strict", "--workspace", scratch])
        [profile] = Path(scratch).rglob("*.duckdb")
        copy = Path(scratch, "baseline.duckdb")
        measure([*_BASELINE, "dump", profile, scratch])
        baseline = measure([*_BASELINE, "store", scratch, copy, str(size)])
        ours = replace(ours, stored_bytes=profile.stat().st_size)
        baseline = replace(baseline, stored_bytes=copy.stat().st_size)
    label = f"{kind}, {size / MB:.0f} MB"
    yield Row(label, f"DuckDB from Arrow, {size / MB / baseline.wall_s:.1f} MB/s", baseline)
    rate = f"{size / MB / ours.wall_s:.1f} MB/s (aim {_AIM_MB_PER_S})"
    targets = time_at_most(2, ours, baseline), memory_under(1500, ours)
    yield Row(label, f"explorer-db ingest, {rate}", ours, targets)
