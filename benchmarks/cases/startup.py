"""What a command costs before it does any work."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import EXPLORER_DB, PYTHON, Bench, measure, medians
from benchmarks.table import Row, Target, time_at_most

_ROUNDS = 9
_QUERY = "SELECT engine, opcode, sum(duration_ns) FROM Instruction GROUP BY ALL ORDER BY 3 DESC"
_BARE = """
import sys
import duckdb
print(duckdb.connect(sys.argv[1], read_only=True).execute(sys.argv[2]).fetchall())
"""


def run(bench: Bench) -> Iterator[Row]:
    """Measure `--help`, and a small query against a bare process that runs it on the same file."""
    yield _help()
    capture = replace(bench, scale=1).input("synthetic", 2)
    with bench.scratch() as workspace:
        measure([*EXPLORER_DB, "ingest", capture, "--name", "small", "--workspace", workspace])
        [stored] = Path(workspace).rglob("*.duckdb")
        bare, ours = medians(
            [
                [PYTHON, "-c", _BARE, stored, _QUERY],
                [*EXPLORER_DB, "sql", "small", _QUERY, "--workspace", workspace],
            ],
            _ROUNDS,
        )
    label = f"stored profile, median of {_ROUNDS}"
    yield Row(label, "python + duckdb", bare)
    yield Row(label, "explorer-db sql", ours, [time_at_most(2.5, ours, bare)])


def _help() -> Row:
    [cost] = medians([[*EXPLORER_DB, "--help"]], _ROUNDS)
    log = measure([PYTHON, "-X", "importtime", *EXPLORER_DB[1:], "--help"]).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    light = "explorer_db" in imported and not imported & {"duckdb", "pandas"}
    target = Target("imports neither duckdb nor pandas", light)
    return Row(f"median of {_ROUNDS}", "explorer-db --help", cost, [target])
