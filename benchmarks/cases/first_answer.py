"""The report on one execution of the 500 MB trace, against the release's ingest of all of it."""

from collections.abc import Iterator

from benchmarks.harness import EXPLORER_DB, Bench
from benchmarks.release import release
from benchmarks.repeated_trace import ingested, label_of, repeated
from benchmarks.table import Row, time_at_most

_EXECUTION = 100


def run(bench: Bench) -> Iterator[Row]:
    """Measure whole processes, with nothing cached."""
    folder, old = repeated(bench), release(bench)
    before = ingested(bench, folder, old)
    yield Row(label_of(folder), f"{old.name} ingest", before)
    execution = str(int(_EXECUTION * bench.scale))
    ours = bench.uncached([*EXPLORER_DB, "report", folder, "--execution", execution])
    contender = f"explorer-db report --execution {execution}, empty cache"
    yield Row(label_of(folder), contender, ours, [time_at_most(0.1, ours, before)])
