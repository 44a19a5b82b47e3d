"""The causal graph and its replay, on one large execution and on many small ones."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases.program import MEGABYTES
from benchmarks.harness import EXPLORER_DB, Bench, measure
from benchmarks.stored import profile_path, stored_path
from benchmarks.table import Row, Target, memory_under, time_at_most

_REMOVE = ("--remove", "engine=DMA")


def run(bench: Bench) -> Iterator[Row]:
    """Time whole processes."""
    small, large = (_one_execution(bench, size) for size in (MEGABYTES / 4, MEGABYTES))
    quarter = measure([*EXPLORER_DB, "whatif", small, *_REMOVE])
    yield Row("synthetic, one execution, 136,000 instructions", "explorer-db whatif", quarter)
    label = "synthetic, one execution, 544,000 instructions"
    ours = measure([*EXPLORER_DB, "whatif", large, *_REMOVE])
    targets = [Target("under 10 s", ours.wall_s < 10), memory_under(1000, ours)]
    yield Row(label, "explorer-db whatif", ours, [*targets, time_at_most(4, ours, quarter)])
    many = measure([*EXPLORER_DB, "whatif", stored_path(bench), *_REMOVE])
    label = "real, repeated, 20.0M instructions"
    yield Row(label, "explorer-db whatif", many, [time_at_most(1, many, quarter)])


def _one_execution(bench: Bench, megabytes: float) -> Path:
    path = profile_path(bench, f"execution-{megabytes * bench.scale:g}")
    if not path.exists():
        folder = bench.input("one-execution", megabytes, suffix=".execution")
        measure([*EXPLORER_DB, "ingest", folder, "--name", path.stem, "--workspace", path.parent])
    return path
