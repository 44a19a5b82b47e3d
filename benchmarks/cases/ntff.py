"""A real trace repeated to 500 MB: an ingest against the release's, and against the limit."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import PYTHON, WORKING_TREE, Bench, Measurement, measure
from benchmarks.release import release
from benchmarks.repeated_trace import ingested, label_of, megabytes_of, repeated
from benchmarks.table import Row, Target, memory_under, times_as_fast


def run(bench: Bench) -> Iterator[Row]:
    """Measure whole processes."""
    folder, old = repeated(bench), release(bench)
    label, size = label_of(folder), megabytes_of(folder)
    limit, rows = _limit(bench, folder)
    yield Row(label, f"the limit: read, pair, store what varies in {rows:,} rows", limit)
    before = ingested(bench, folder, old)
    yield Row(label, f"{old.name} ingest, {size / before.wall_s:.1f} MB/s", before)
    ours = ingested(bench, folder, WORKING_TREE)
    share = (ours.stored_bytes or 0) / (before.stored_bytes or 1)
    smaller = Target(f"{share:.2f}x the size on disk, at most 0.5x", share <= 0.5)
    contender = (
        f"explorer-db ingest, {size / ours.wall_s:.1f} MB/s, "
        f"{ours.wall_s / limit.wall_s:.1f}x the limit's time"
    )
    yield Row(
        label, contender, ours, [times_as_fast(5, ours, before), memory_under(1000, ours), smaller]
    )


def _limit(bench: Bench, folder: Path) -> tuple[Measurement, int]:
    with bench.scratch() as scratch:
        file = Path(scratch, "limit.duckdb")
        cost = measure([PYTHON, "-m", "benchmarks.limit", folder / "profile.ntff", file])
        rows = sum(json.loads(cost.stdout).values())
        return replace(cost, stored_bytes=file.stat().st_size), rows
