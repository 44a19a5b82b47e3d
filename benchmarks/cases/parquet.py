"""20 million instructions in the vendor's Parquet: the first answer, against bare DuckDB."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import EXPLORER_DB, PYTHON, Bench, measure, medians
from benchmarks.stored import stored_path
from benchmarks.table import Row, time_at_most

_ROUNDS = 5
_ROLLUPS = ("Summary", "ActiveTime", "OpcodeSummary")
_QUERY = """
    SELECT engine, opcode, count(*), sum(duration_ns), max(end_ts)
    FROM Instruction GROUP BY ALL ORDER BY ALL
"""
_COPY = """
import sys
import duckdb
from explorer_db.definitions.tables import all_tables
from explorer_db.writers.vendor.parquet import vendor_select
profile, folder, *tables = sys.argv[1:]
connection = duckdb.connect(profile, read_only=True, config={"memory_limit": "2GB"})
connection.execute("SET enable_progress_bar = false")
for name in tables:
    rows = connection.sql(vendor_select(connection, all_tables()[name]))
    rows.to_parquet(f"{folder}/{name}.parquet")
"""
_BARE = """
import sys
import duckdb
duckdb.execute("SET enable_progress_bar = false")
duckdb.read_parquet(f"{sys.argv[1]}/Instruction.parquet").create_view("Instruction")
for row in duckdb.execute(sys.argv[2]).fetchall():
    print(*("" if value is None else value for value in row), sep=",")
"""
_WITH_EMPTY_CACHE = 'EXPLORER_DB_CACHE="$0/$$" exec "$@"'


def run(bench: Bench) -> Iterator[Row]:
    """Measure a folder that has the vendor's roll-ups, and one that has only the events."""
    whole = _folder(bench)
    with bench.scratch() as scratch:
        events = Path(scratch, "events")
        events.mkdir()
        for file in whole.iterdir():
            if file.stem not in _ROLLUPS:
                (events / file.name).hardlink_to(file)
        first = ["sh", "-c", _WITH_EMPTY_CACHE, scratch, *EXPLORER_DB, "sql"]
        bare, *ours = medians(
            [
                [PYTHON, "-c", _BARE, whole, _QUERY],
                *([*first, each, _QUERY, "--format", "csv"] for each in (whole, events)),
            ],
            _ROUNDS,
        )
    answer = bare.stdout.splitlines()
    count = sum(int(line.split(",")[2]) for line in answer)
    label = f"real, repeated, {count / 1e6:.1f}M instructions, median of {_ROUNDS}"
    yield Row(label, "python + duckdb", bare)
    for kind, cost in zip(("with", "without"), ours, strict=True):
        if cost.stdout.splitlines()[1:] != answer:
            raise SystemExit(f"DuckDB answers\n{bare.stdout}and explorer-db\n{cost.stdout}")
        contender = f"explorer-db sql, empty cache, {kind} roll-ups"
        yield Row(label, contender, cost, [time_at_most(2, cost, bare)])


def _folder(bench: Bench) -> Path:
    """Copy the stored profile's tables out in the vendor's layout, unless an earlier run did."""
    folder = bench.work / f"parquet-{bench.scale:g}"
    if not folder.exists():
        profile, partial = stored_path(bench), folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        tables = ("Instruction", "Metadata", "ExecutionInfo", *_ROLLUPS)
        measure([PYTHON, "-c", _COPY, profile, partial, *tables])
        partial.rename(folder)
    return folder
