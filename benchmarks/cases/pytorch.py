"""400 MB of PyTorch trace, nesting and flows included, against `json` and pandas."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MB, PYTHON, Bench, measure
from benchmarks.repeated_trace import real_capture
from benchmarks.table import Row, memory_under, times_as_fast

MEGABYTES = 400
_REAL = "framework/hta/ns_resolution_trace/rank-0.Apr_03_18_51_38.1102.pt.trace.json.gz"
_PANDAS = """
import json, os, sys
import pandas
with open(sys.argv[1], encoding="utf-8") as file:
    events = pandas.DataFrame(json.load(file)["traceEvents"])
os._exit(0)  # Freeing millions of objects is no part of loading them.
"""


def trace(bench: Bench, megabytes: int = MEGABYTES) -> tuple[Path, str]:
    """Return a real GPU trace that is repeated, and what to call it."""
    path = bench.input("pytorch", megabytes, real_capture(_REAL))
    return path, f"real, repeated, {path.stat().st_size / MB:.0f} MB"


def run(bench: Bench) -> Iterator[Row]:
    """Measure whole processes."""
    path, label = trace(bench)
    baseline = measure([PYTHON, "-c", _PANDAS, path])
    yield Row(label, "json + pandas", baseline)
    ours = bench.ingest(path)
    targets = times_as_fast(2.2, ours, baseline), memory_under(600, ours)
    yield Row(label, "explorer-db ingest", ours, targets)
