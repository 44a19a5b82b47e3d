"""4 GB of PyTorch trace, in bounded memory."""

from collections.abc import Iterator

from benchmarks.cases.pytorch import MEGABYTES, trace
from benchmarks.harness import Bench
from benchmarks.table import Row, memory_under


def run(bench: Bench) -> Iterator[Row]:
    """A baseline would need several times this size in memory."""
    path, label = trace(bench, 10 * MEGABYTES)
    ours = bench.ingest(path)
    yield Row(label, "explorer-db ingest", ours, [memory_under(1000, ours)])
