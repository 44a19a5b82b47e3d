"""The whole report on 20 million instructions, against one running-maximum pass over them."""

from collections.abc import Iterator

from benchmarks.harness import EXPLORER_DB, Bench, measure
from benchmarks.stored import stored
from benchmarks.table import Row, time_at_most


def run(bench: Bench) -> Iterator[Row]:
    """A rule that fails is quick, so that fails the benchmark."""
    profile = stored(bench)
    yield Row(profile.label, "one running-maximum pass", profile.one_pass)
    ours = measure([*EXPLORER_DB, "report", profile.path])
    if "failed" in ours.stderr:
        raise SystemExit(ours.stderr)
    yield Row(profile.label, "explorer-db report", ours, [time_at_most(5, ours, profile.one_pass)])
