"""400 MB of device JSON against `json` and pandas, and 4 GB in bounded memory."""

import sys
from collections.abc import Iterator

from benchmarks.harness import MB, PYTHON, Bench, measure
from benchmarks.table import Row, memory_under, time_at_most
from tests.captures import CAPTURES

_MEGABYTES = 400
_REAL = CAPTURES / "device/trn2-v6/baseline_bf16_s1024/vendor.json"
_PANDAS = """
import json, os, sys
import pandas
with open(sys.argv[1], encoding="utf-8") as file:
    export = json.load(file)
frames = {key: pandas.DataFrame(records) for key, records in export.items()}
os._exit(0)  # Freeing millions of objects is no part of loading them.
"""


def run(bench: Bench) -> Iterator[Row]:
    """Measure both on a synthetic export and, if it is there, on a real one that is repeated."""
    inputs = {"synthetic": bench.input("synthetic", _MEGABYTES)}
    if _REAL.exists():
        inputs["real, repeated"] = bench.input("real", _MEGABYTES, _REAL.resolve())
    else:
        print("No real captures (set REFERENCE_DATA): synthetic input only.", file=sys.stderr)
    for kind, path in inputs.items():
        label = f"{kind}, {path.stat().st_size / MB:.0f} MB"
        baseline = measure([PYTHON, "-c", _PANDAS, path])
        yield Row(label, "json + pandas", baseline)
        ours = bench.ingest(path)
        targets = time_at_most(1 / 2.5, ours, baseline), memory_under(600, ours)
        yield Row(label, "explorer-db ingest", ours, targets)
    # The baseline would need several times this size in memory.
    path = bench.input("synthetic", 10 * _MEGABYTES)
    ours = bench.ingest(path)
    label = f"synthetic, {path.stat().st_size / MB:.0f} MB"
    yield Row(label, "explorer-db ingest", ours, [memory_under(1000, ours)])
