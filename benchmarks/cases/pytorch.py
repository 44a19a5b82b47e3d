"""400 MB of PyTorch trace, nesting included, against HolisticTraceAnalysis; then 4 GB alone."""

import sys
from collections.abc import Iterator

from benchmarks.harness import MB, Bench, measure
from benchmarks.peers import peer_python
from benchmarks.table import Row, Target, memory_under
from tests.captures import CAPTURES

_MEGABYTES = 400
_TIMES_AS_FAST = 10
_REAL = CAPTURES / "framework/hta/ns_resolution_trace/rank-0.Apr_03_18_51_38.1102.pt.trace.json.gz"
_HTA = """
import os, sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir=os.path.dirname(sys.argv[1]))
assert len(analysis.t.get_trace(0))
os._exit(0)  # Freeing millions of objects is no part of loading them.
"""


def run(bench: Bench) -> Iterator[Row]:
    """Measure both on a real GPU trace that is repeated."""
    if not _REAL.exists():
        print("No real captures (set REFERENCE_DATA): no PyTorch trace to load.", file=sys.stderr)
        return
    path = bench.input("pytorch", _MEGABYTES, _REAL.resolve())
    label = f"real, repeated, {path.stat().st_size / MB:.0f} MB"
    python = peer_python(bench, "HolisticTraceAnalysis==0.5.0")
    baseline = measure([python, "-c", _HTA, path.resolve()])
    yield Row(label, "HolisticTraceAnalysis 0.5.0", baseline)
    ours = bench.ingest(path)
    ratio = baseline.wall_s / ours.wall_s
    speed = Target(f"{ratio:.1f}x as fast, at least {_TIMES_AS_FAST}x", ratio >= _TIMES_AS_FAST)
    yield Row(label, "explorer-db ingest", ours, (speed, memory_under(600, ours)))
    path = bench.input("pytorch", 10 * _MEGABYTES, _REAL.resolve())
    ours = bench.ingest(path)
    label = f"real, repeated, {path.stat().st_size / MB:.0f} MB"
    yield Row(label, "explorer-db ingest", ours, [memory_under(1000, ours)])
