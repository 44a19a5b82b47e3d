"""The real trace repeated to 5 GB: its time for each byte against that of 500 MB."""

from collections.abc import Iterator

from benchmarks.harness import WORKING_TREE, Bench
from benchmarks.repeated_trace import USUAL_MB, ingested, label_of, megabytes_of, repeated
from benchmarks.table import Row, Target, memory_under

_MAX_SLOWDOWN = 1.2


def run(bench: Bench) -> Iterator[Row]:
    """Measure whole processes."""
    usual, large = repeated(bench), repeated(bench, 10 * USUAL_MB)
    baseline, ours = (ingested(bench, folder, WORKING_TREE) for folder in (usual, large))
    usual_rate, rate = megabytes_of(usual) / baseline.wall_s, megabytes_of(large) / ours.wall_s
    ratio = usual_rate / rate
    text = f"{ratio:.2f}x the smaller file's time per byte, at most {_MAX_SLOWDOWN}x"
    targets = Target(text, ratio <= _MAX_SLOWDOWN), memory_under(1500, ours)
    yield Row(label_of(usual), f"explorer-db ingest, {usual_rate:.1f} MB/s", baseline)
    yield Row(label_of(large), f"explorer-db ingest, {rate:.1f} MB/s", ours, targets)
