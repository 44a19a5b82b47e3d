"""The simulation's own totals come back through the readers of raw files."""

from collections import Counter
from dataclasses import replace

import pytest

from explorer_db.errors import UsageError
from explorer_db.synth import device, write_demo
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload
from tests.readers.loaded import ask, losses
from tests.simulation.summary import Totals

SMALL = Workload(executions=3, tiles=2, steps=2)
OTHER = Workload(executions=2, tiles=1, steps=3)
SESSIONS = {
    "one execution": [replace(SMALL, executions=1)],
    "one core": [replace(SMALL, cores=1)],
    "two models": [SMALL, OTHER, replace(SMALL, executions=1)],
}
ADDITIVE = (
    "_instruction_count",
    "_instruction_time",
    "_active_time",
    "_packet_count",
    "_packet_time",
    "_dma_size",
    "_read_bytes",
    "_write_bytes",
    "hardware_flops",
)


@pytest.fixture(scope="module", params=SESSIONS)
def capture(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    write_raw(SESSIONS[request.param], folder)
    return folder, SESSIONS[request.param]


def tiles(workloads):
    return sum(each.executions * each.cores * each.tiles for each in workloads)


def matmuls(workloads):
    return sum(tiles([each]) * each.steps for each in workloads)


def test_it_is_labelled_synthetic_and_loads_cleanly(capture):
    folder, _ = capture
    assert losses(folder) == []
    assert ask(folder, "SELECT kind, is_synthetic FROM Trace ORDER BY 1") == [
        ("device", True),
        ("framework", True),
        ("system", True),
    ]


def test_the_summary_has_the_totals_of_the_simulation(capture):
    folder, workloads = capture
    expected = Counter()
    for workload in workloads:
        totals = Totals(workload, (session := Session([workload])).models[workload.uuid].program)
        for _, chunk in session.chunks():
            totals.add(chunk)
        expected.update({k: v for k, v in totals.summary().items() if k.endswith(ADDITIVE)})
    [found] = ask(folder, f"SELECT {', '.join(expected)} FROM Summary")
    assert dict(zip(expected, found, strict=True)) == pytest.approx(dict(expected), rel=1e-9)


def test_transfers_have_their_tensors(capture):
    folder, workloads = capture
    loads, stores = matmuls(workloads), tiles(workloads)
    assert ask(
        folder,
        """SELECT variable, count(*), sum(transfer_bytes)::BIGINT FROM DmaPacketAggregated
        WHERE queue_type LIKE '%dynamic' GROUP BY ALL ORDER BY ALL""",
    ) == [
        ("inputs", loads, loads * 128 * 512 * 2),
        ("outputs", stores, stores * 128 * 512 * 2),
        ("weights", loads, loads * 128 * 128 * 2),
    ]


def test_instructions_have_their_lines_layers_and_dependencies(capture):
    folder, workloads = capture
    [(count, lines, layers)] = ask(
        folder,
        """SELECT count(*), list(DISTINCT nki_source_location), list(DISTINCT layer)
        FROM Instruction WHERE opcode = 'MATMUL'""",
    )
    assert (count, lines) == (matmuls(workloads), ["synthetic/matmul_silu.py:16"])
    assert all("linear" in layer for layer in layers)
    assert ask(
        folder,
        """SELECT count(*), bool_and(a.end_ts <= b.start_ts) FROM Flow
        JOIN Instruction a ON a.id = in_id JOIN Instruction b ON b.id = out_id
        WHERE in_table = 'Instruction' AND out_table = 'Instruction'
        """,
    ) == [(2 * matmuls(workloads) + 3 * tiles(workloads), True)]


def test_semaphores_and_throttling(capture):
    folder, workloads = capture
    runs = sum(each.executions * each.cores for each in workloads)
    assert ask(
        folder,
        """SELECT count(*) FILTER (value > 0), count(*) FILTER (value = 0),
            (SELECT count(*) FROM Throttle WHERE k = 4 AND n = 8) FROM SemaphoreUpdate""",
    ) == [(3 * matmuls(workloads) + 3 * tiles(workloads), 6 * runs, runs)]


def test_host_and_device_agree_on_each_execution(capture):
    folder, workloads = capture
    on_host = ask(
        folder,
        """SELECT min(start_ts), max(duration_ns), any_value(model_id) FROM SystemProfileEvents
        WHERE name = 'nc_exec_running' GROUP BY exec_id ORDER BY 1""",
    )
    on_device = ask(
        folder, "SELECT execution_start_ts, execution_end_ts FROM ExecutionInfo ORDER BY 1"
    )
    models = [
        "10002" if each == OTHER else "10001" for each in workloads for _ in range(each.executions)
    ]
    assert [model for *_, model in on_host] == models
    for (start, duration, _), (since, until) in zip(on_host, on_device, strict=True):
        assert (start - on_host[0][0], duration) == pytest.approx((since, until - since), abs=1)


def test_the_host_samples(capture):
    folder, workloads = capture
    weights = {
        each.uuid: each.steps * each.cores * each.tiles * 128 * 128 * 2 for each in workloads
    }
    assert ask(
        folder,
        """SELECT count(DISTINCT cpu_id), (SELECT max(used_bytes) FROM HostMemUsage),
            (SELECT max(weights_bytes) FROM SystemProfileHbmUsage)
        FROM CpuUsage WHERE cpu_id <> 'average'""",
    ) == [(4, 3 << 30, sum(weights.values()))]


def test_chunks_leave_no_trace_in_the_device_files(tmp_path, monkeypatch):
    whole = write_raw([SMALL], tmp_path / "whole")
    monkeypatch.setattr(device, "_CHUNK_EVENTS", 1)
    chunked = write_raw([SMALL], tmp_path / "chunked")
    for name in ("profile_nc_0_session_0.ntff", "neff_10001.neff"):
        assert (whole / name).read_bytes() == (chunked / name).read_bytes()


def test_a_session_stays_on_the_same_cores():
    with pytest.raises(UsageError, match="same number of cores"):
        Session([SMALL, replace(SMALL, cores=1)])


def test_the_demo_traces_the_first_execution_on_both_sides(tmp_path):
    [(kinds, on_device, on_host)] = ask(
        write_demo(tmp_path),
        """SELECT (SELECT list(kind ORDER BY kind) FROM Trace WHERE is_synthetic),
            (SELECT total_time * 1e9 FROM Summary), max(duration_ns)
        FROM SystemProfileEvents WHERE name = 'nc_exec_running' AND exec_id = 0""",
    )
    assert kinds == ["device", "framework", "system"]
    assert on_device == pytest.approx(on_host, abs=1)
