"""4 GB of device JSON in bounded memory. `json` and pandas would need several times its size."""

from collections.abc import Iterator

from benchmarks.harness import MB, Bench
from benchmarks.table import Row, memory_under


def run(bench: Bench) -> Iterator[Row]:
    """Measure the ingest alone."""
    path = bench.input("synthetic", 4000)
    ours = bench.ingest(path)
    label = f"synthetic, {path.stat().st_size / MB:.0f} MB"
    yield Row(label, "explorer-db ingest", ours, [memory_under(1000, ours)])
