"""400 MB of PyTorch trace, against HolisticTraceAnalysis."""

from collections.abc import Iterator

from benchmarks.cases.pytorch import trace
from benchmarks.harness import Bench, measure
from benchmarks.peers import peer_python
from benchmarks.table import Row, times_as_fast

_HTA = """
import os, sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir=os.path.dirname(sys.argv[1]))
assert len(analysis.t.get_trace(0))
os._exit(0)  # Freeing millions of objects is no part of loading them.
"""


def run(bench: Bench) -> Iterator[Row]:
    """Measure whole processes."""
    path, label = trace(bench)
    baseline = measure([peer_python(bench, "HolisticTraceAnalysis==0.5.0"), "-c", _HTA, path])
    yield Row(label, "HolisticTraceAnalysis 0.5.0", baseline)
    ours = bench.ingest(path)
    yield Row(label, "explorer-db ingest", ours, [times_as_fast(10, ours, baseline)])
