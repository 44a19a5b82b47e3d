"""The whole report on 20 million instructions, against the release's."""

from collections.abc import Iterator

from benchmarks.harness import Bench
from benchmarks.release import release
from benchmarks.stored import ask, stored_label, stored_path
from benchmarks.table import Row, time_at_most


def run(bench: Bench) -> Iterator[Row]:
    """Time both inside their processes, after imports, each on a profile that it stored."""
    old, label = release(bench), stored_label(bench)
    before, _ = ask(bench, "report", stored_path(bench, old), version=old)
    yield Row(label, f"{old.name} report", before)
    ours, _ = ask(bench, "report", stored_path(bench))
    yield Row(label, "explorer-db report", ours, [time_at_most(1, ours, before)])
