"""Each engine's active time over 20 million instructions, against pandas."""

from collections.abc import Iterator

from benchmarks.harness import Bench
from benchmarks.stored import ask, stored_label, stored_path
from benchmarks.table import Row, times_as_fast


def run(bench: Bench) -> Iterator[Row]:
    """Time both inside their processes, after imports."""
    path, label = stored_path(bench), stored_label(bench)
    parquet = path.with_suffix(".parquet")
    if not parquet.exists():
        partial = parquet.with_suffix(".partial")
        ask(bench, "to_parquet", path, partial)
        partial.rename(parquet)
    theirs, expected = ask(bench, "pandas_engines", parquet, rounds=3)
    ours, active = ask(bench, "engines", path, rounds=3)
    # The ingest merges in picoseconds, whereas each instruction's row is cut to nanoseconds.
    if active.keys() != expected.keys() or any(
        abs(active[engine] - ns) > rows for engine, (ns, rows) in expected.items()
    ):
        raise SystemExit(f"`engines` gives {active}, but pandas {expected}.")
    yield Row(label, "pandas, merging the instructions from Parquet", theirs)
    yield Row(label, "`engines`", ours, [times_as_fast(10, ours, theirs)])
