"""The simulation keeps the rules of the hardware, whatever its size and seed."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.errors import UsageError
from explorer_db.synth import device, host
from explorer_db.synth.device import Spans, execute
from explorer_db.synth.program import ENGINES, NONE, compile_kernel
from explorer_db.synth.workload import Workload
from tests.simulation.summary import merged

workloads = st.builds(
    Workload,
    executions=st.integers(1, 4),
    cores=st.integers(1, 2),
    tiles=st.integers(1, 4),
    steps=st.integers(1, 3),
    seed=st.integers(0, 1000),
)


def simulate(workload):
    program = compile_kernel(workload)
    [chunk] = execute(workload, program)
    return program, chunk


def one_at_a_time(start, end):
    return (start < end).all() and (end[..., :-1] <= start[..., 1:]).all()


@given(workloads)
def test_every_engine_does_one_thing_at_a_time(workload):
    program, chunk = simulate(workload)
    for engine in ENGINES:
        own = chunk.instructions.where(program["engine"] == engine)
        assert one_at_a_time(own.start, own.end)
    assert one_at_a_time(chunk.packets.start.swapaxes(2, 3), chunk.packets.end.swapaxes(2, 3))
    assert one_at_a_time(chunk.executions.start, chunk.executions.end)


@given(workloads)
def test_nothing_runs_before_what_it_waits_for(workload):
    program, chunk = simulate(workload)
    is_transfer = program["queue"] != NONE
    assert (chunk.transfers.start > chunk.instructions.end[:, :, is_transfer]).all()
    assert (chunk.transfers.end <= chunk.executions.end[:, None, None]).all()

    done = chunk.instructions.end.copy()
    done[:, :, is_transfer] = chunk.transfers.end
    waits, only_waits = program["after"] != NONE, program["opcode"] == "EVENT_SEMAPHORE"
    released = np.where(only_waits, chunk.instructions.end, chunk.instructions.start)
    assert (released[:, :, waits] > done[:, :, program["after"][waits]]).all()
    assert (program["semaphore"][program["after"][waits]] != NONE).all()


@given(workloads)
def test_the_host_thread_makes_one_call_at_a_time(workload):
    _, chunk = simulate(workload)
    spans = {c.name: c.spans for c in host.calls(workload, chunk, workload.random("host"))}
    outer = [spans[name] for name in ("nrt_tensor_write", "nrt_execute", "nrt_tensor_read")]
    start = np.stack([each.start for each in outer], axis=1).ravel()
    assert one_at_a_time(start, np.stack([each.end for each in outer], axis=1).ravel())
    assert host.start_up().spans.end[0] < start[0]
    assert (spans["kbl_exec_wait"].start < spans["nc_exec_running"].start).all()
    assert (spans["nc_exec_running"].end < spans["kbl_exec_wait"].end).all()


def test_a_run_is_the_beginning_of_a_longer_one_however_that_is_chunked(monkeypatch):
    workload = Workload(executions=3, tiles=2)
    program, short = simulate(workload)
    monkeypatch.setattr(device, "_CHUNK_EVENTS", 1)
    chunks = list(execute(replace(workload, executions=5), program))
    assert [chunk.first for chunk in chunks] == [0, 1, 2, 3, 4]
    assert (np.concatenate([chunk.packets.end for chunk in chunks[:3]]) == short.packets.end).all()


def test_merging_handles_nested_touching_and_separate_spans():
    union = merged(Spans(np.array([20, 0, 2, 10]), np.array([25, 10, 3, 12])))
    assert (union.start.tolist(), union.end.tolist()) == ([0, 20], [12, 25])


@pytest.mark.parametrize("bad", [{"cores": 3}, {"executions": 0}, {"tiles": 0}, {"seed": -1}])
def test_an_impossible_workload_is_refused(bad):
    with pytest.raises(UsageError):
        Workload(**bad)
