"""The whole report on 20 million instructions, against one running-maximum pass over them."""

from collections.abc import Iterator

from benchmarks.harness import Bench
from benchmarks.stored import ask, stored
from benchmarks.table import Row, time_at_most


def run(bench: Bench) -> Iterator[Row]:
    """Time both inside their processes, after imports."""
    profile = stored(bench)
    yield Row(profile.label, "one running-maximum pass", profile.one_pass)
    ours, _ = ask("report", profile.path)
    yield Row(profile.label, "explorer-db report", ours, [time_at_most(5, ours, profile.one_pass)])
