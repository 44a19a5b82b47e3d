"""A folder of 200 small NTFFs, as the ranks of a job leave: an ingest against that of one."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PYTHON, Bench, measure
from benchmarks.table import Row, Target, memory_under, time_at_most
from tests.captures import CAPTURES

_TRACES = 200
_REAL = CAPTURES / "device/trn2-v6/baseline_bf16_s512"


def run(bench: Bench) -> Iterator[Row]:
    """Measure both on a real kernel's trace, at another pace for each rank."""
    if not _REAL.exists():
        print("No real captures (set REFERENCE_DATA): small_traces is left out.", file=sys.stderr)
        return
    count = max(2, round(_TRACES * bench.scale))
    single, folder = _made(bench, 1), _made(bench, count)
    one = sorted((bench.ingest(single) for _ in range(3)), key=lambda cost: cost.wall_s)[1]
    yield Row("real, 1 trace", "explorer-db ingest", one)
    many = bench.ingest(folder)
    is_whole = Target("every trace stored", f": {count} traces" in many.stdout)
    targets = time_at_most(15, many, one), memory_under(600, many), is_whole
    yield Row(f"real, {count} traces", "explorer-db ingest", many, targets)


def _made(bench: Bench, count: int) -> Path:
    folder = bench.work / f"small-traces-{count}"
    if not folder.exists():
        print(f"Making {folder}", file=sys.stderr)
        partial = folder.with_suffix(".partial")
        measure([PYTHON, "-m", "benchmarks.cases.small_traces", partial, str(count)])
        partial.rename(folder)
    return folder


if __name__ == "__main__":
    from benchmarks.ntff_inputs import ranks

    ranks(Path(sys.argv[1]), 0, str(_REAL), sys.argv[2])
