"""A stored profile of 20 million instructions, for the cases that measure questions."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import EXPLORER_DB, PYTHON, Bench, Measurement, measure, medians
from tests.captures import CAPTURES

# The records of this kernel's 442 instructions, with their packets and semaphores, fill 51 kB.
_REAL = CAPTURES / "device/trn2-v6/fused_fp32_s512"
_MEGABYTES = 2300

_PASS = """
import sys
import duckdb
connection = duckdb.connect(sys.argv[1], read_only=True)
connection.execute("SET enable_progress_bar = false")
busy = connection.execute('''
    SELECT count(*), sum(greatest(end_ts - greatest(start_ts, reach), 0))
    FROM (
        SELECT engine, start_ts, end_ts, max(end_ts) OVER (
            PARTITION BY engine ORDER BY start_ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS reach
        FROM Instruction
    )
    GROUP BY engine
''').fetchall()
print(sum(count for count, _ in busy))
"""


@dataclass(frozen=True)
class Stored:
    """The profile's file, what to call it, and the cost of one running-maximum pass over it."""

    path: Path
    label: str
    one_pass: Measurement


def stored(bench: Bench) -> Stored:
    """Ingest a real kernel's trace, repeated, unless an earlier run did. Then time the pass."""
    if not _REAL.exists():
        raise SystemExit("This case needs the real captures: set REFERENCE_DATA.")
    name = f"instructions-{bench.scale:g}"
    workspace = bench.work / "stored"
    if not any(workspace.rglob(f"{name}.duckdb")):
        folder = bench.input("real-ntff", _MEGABYTES, _REAL.resolve(), suffix=".fused")
        measure([*EXPLORER_DB, "ingest", folder, "--name", name, "--workspace", workspace])
    [path] = workspace.rglob(f"{name}.duckdb")
    [one_pass] = medians([[PYTHON, "-c", _PASS, path]], 3)
    return Stored(path, f"real, repeated, {int(one_pass.stdout) / 1e6:.1f}M instructions", one_pass)
