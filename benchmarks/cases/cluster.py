"""64 distinct ranks on a local Dask cluster: two workers of one thread against one."""

import json
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.harness import PYTHON, Bench, Measurement, measure
from benchmarks.repeated_trace import real_capture
from benchmarks.table import Row, times_as_fast

_RANKS, _MIN_RANKS = 64, 16
_MEGABYTES = 60  # One execution for each rank.
_PRELOADED = ("explorer_db.cluster.part", "explorer_db.readers.neuron.ntff.reader", "pandas")


def run(bench: Bench) -> Iterator[Row]:
    """Time the ingest once the cluster is up. CPU and memory are those of all its processes."""
    ranks = max(_MIN_RANKS, round(_RANKS * bench.scale))
    original = real_capture("device/trn2-v6/attention_decode")
    folder = bench.input("ranks", _MEGABYTES, original, str(ranks), suffix="")
    label = f"real, repeated, {ranks} ranks, eight to a process"
    one = _measured(bench, folder, ranks, 1)
    yield Row(label, "explorer-db ingest, one worker", one)
    two = _measured(bench, folder, ranks, 2)
    yield Row(label, "explorer-db ingest, two workers", two, [times_as_fast(1.6, two, one)])


def _measured(bench: Bench, folder: Path, ranks: int, workers: int) -> Measurement:
    with bench.scratch() as workspace:
        told = json.loads(measure([PYTHON, "-m", __name__, folder, workspace, str(workers)]).stdout)
        stored = sum(file.stat().st_size for file in Path(workspace).rglob("*.duckdb"))
    if told["traces"] != ranks:
        raise SystemExit(f"{told['traces']} of the {ranks} traces of {folder} were stored.")
    return Measurement(told["wall_s"], told["cpu_s"], told["rss"], "", "", stored)


def _preload() -> None:
    for name in _PRELOADED:
        import_module(name)


def _ingest(folder: str, workspace: str, workers: int) -> dict[str, float]:
    import psutil
    from distributed import Client, LocalCluster

    import explorer_db

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": workspace}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        _preload()
        client.run(_preload)
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]

        def cpu_s() -> float:
            return sum(sum(process.cpu_times()[:2]) for process in processes)

        wall, cpu = time.perf_counter(), cpu_s()
        result = explorer_db.ingest(folder, "job", workspace=workspace, scheduler=client)
        return {
            "wall_s": time.perf_counter() - wall,
            "cpu_s": cpu_s() - cpu,
            "rss": sum(process.memory_info().rss for process in processes),
            "traces": result.traces,
        }


if __name__ == "__main__":
    print(json.dumps(_ingest(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
