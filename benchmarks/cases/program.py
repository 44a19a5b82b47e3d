"""One execution of 544,000 distinct instructions and its NEFF, against the release's."""

from collections.abc import Iterator

from benchmarks.harness import WORKING_TREE, Bench
from benchmarks.release import release
from benchmarks.repeated_trace import ingested, megabytes_of
from benchmarks.table import Row, memory_under, times_as_fast

MEGABYTES = 464
"""Of NTFF, for an execution of 544,000 instructions."""


def run(bench: Bench) -> Iterator[Row]:
    """Measure whole processes."""
    folder, old = bench.input("one-execution", MEGABYTES, suffix=".execution"), release(bench)
    instructions = round(544_000 * bench.scale)
    label = f"synthetic, {instructions:,} distinct instructions, {megabytes_of(folder):.0f} MB"
    before = ingested(bench, folder, old)
    yield Row(label, f"{old.name} ingest", before)
    ours = ingested(bench, folder, WORKING_TREE)
    targets = times_as_fast(3, ours, before), memory_under(1000, ours)
    yield Row(label, "explorer-db ingest", ours, targets)
