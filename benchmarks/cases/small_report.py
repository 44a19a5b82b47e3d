"""The report on a small real capture, with nothing cached, against the release's."""

from collections.abc import Iterator

from benchmarks.harness import EXPLORER_DB, WORKING_TREE, Bench, median
from benchmarks.release import release
from benchmarks.repeated_trace import real_capture
from benchmarks.table import Row, times_as_fast

_NAME = "baseline_bf16_s512"


def run(bench: Bench) -> Iterator[Row]:
    """Measure whole processes, in turns."""
    command = [*EXPLORER_DB, "report", real_capture(f"device/trn2-v6/{_NAME}")]
    old, rounds = release(bench), bench.rounds(5)
    runs = [[bench.uncached(command, each) for each in (old, WORKING_TREE)] for _ in range(rounds)]
    before, ours = map(median, zip(*runs, strict=True))
    label = f"real, {_NAME}, median of {rounds}"
    yield Row(label, f"{old.name} report, empty cache", before)
    yield Row(label, "explorer-db report, empty cache", ours, [times_as_fast(2, ours, before)])
