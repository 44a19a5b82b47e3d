"""Links between the layers, on captures whose links are known."""

import json
import re

import pytest

from docs.generate import DOCS
from explorer_db.synth import host
from explorer_db.synth.program import ENGINES, compile_kernel
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.raw.pytorch import OPERATORS
from explorer_db.synth.workload import Workload
from tests.captures import CAPTURES
from tests.queries.database import records, run
from tests.readers.loaded import ask

WORKLOADS = [Workload(executions=2, tiles=1, steps=1), Workload(executions=3, tiles=2, steps=1)]
T = 1_760_000_000_000_000_000


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    write_raw(WORKLOADS, folder)
    return folder


def test_the_manuals_query_leads_from_operator_to_instruction(capture):
    [sql] = re.findall(r"```sql\n(.*?)```", (DOCS / "formats/system.md").read_text(), re.DOTALL)
    models = [n for n, workload in enumerate(WORKLOADS) for _ in range(workload.executions)]
    programs = [compile_kernel(workload)["engine"].tolist() for workload in WORKLOADS]
    assert ask(capture, sql) == sorted(
        (OPERATORS[model], number, engine, 2 * programs[model].count(engine))
        for number, model in enumerate(models)
        for engine in ENGINES
    )


def test_every_layer_is_on_the_hosts_clock(capture):
    offset = "SELECT epoch_offset_ns FROM Trace WHERE kind = 'device'"
    assert ask(capture, offset) == [(host.DEVICE_ZERO_NS,)]
    assert ask(capture, "SELECT clock FROM Event UNION SELECT clock FROM Counter") == [("epoch",)]
    outside = """
        SELECT count(*) FROM Event AS work ANTI JOIN Event AS op
            ON op.name LIKE 'aten::%mm'
            AND work.start_ts >= op.start_ts AND work.end_ts <= op.end_ts
        WHERE work.source IN ('instruction', 'dma')
    """
    assert ask(capture, outside) == [(0,)]
    assert ask(capture, "SELECT DISTINCT instance_id, process_id, rank FROM Trace") == [
        (host.INSTANCE_ID, host.PROCESS_ID, 0)
    ]


@pytest.mark.real
def test_a_replay_by_another_process_is_not_aligned():
    source = CAPTURES / "system/trn2-moe"
    assert ask(source, "SELECT count(epoch_offset_ns) FROM Trace") == [(0,)]
    assert ask(source, "SELECT count(*) FROM IngestIssue WHERE code = 'not_aligned'") == [(1,)]
    links = "SELECT submit_id IS NOT NULL, device_trace_id FROM Execution"
    assert ask(source, links) == [(True, None)]


def event(name, start, duration, pid=4, **fields):
    place = {"instance_id": "i-1", "process_id": pid, "thread_id": 5, "nc_idx": 0}
    return {"name": name, "timestamp": T + start, "duration": duration} | place | fields


def span(name, start, duration, pid, category="cpu_op", **args):
    times = {"ts": start / 1000, "dur": duration / 1000}
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": 9, "args": args} | times


def write(folder, events, frameworks=()):
    (folder / "system_profile.json").write_text(json.dumps({"trace_events": events}))
    for rank, spans in enumerate(frameworks):
        head = {"baseTimeNanoseconds": T, "distributedInfo": {"rank": rank}}
        (folder / f"rank{rank}.json").write_text(json.dumps(head | {"traceEvents": spans}))
    return folder


def test_executions_count_once_and_find_their_calls_only_on_evidence(tmp_path):
    events = [
        # Process 1 numbers its executions, which run on a pair of cores and out of order.
        event("nrt_execute", 0, 5, 1, exec_id=7),
        event("nrt_execute", 10, 5, 1, exec_id=8),
        event("nc_exec_running", 20, 10, 1, exec_id=8, device_core_idx=4),
        event("nc_exec_running", 22, 12, 1, exec_id=8, device_core_idx=5),
        event("nc_exec_running", 40, 10, 1, exec_id=7, device_core_idx=4),
        # Process 2 does not, but has as many calls as executions.
        event("nrt_execute", 0, 30, 2, model_id="m"),
        event("nrt_execute", 50, 30, 2, model_id="m"),
        event("nc_exec_running", 5, 10, 2, model_id="m", device_core_idx=0),
        event("nc_exec_running", 6, 10, 2, model_id="m", device_core_idx=1),
        event("nc_exec_running", 55, 10, 2, model_id="m", device_core_idx=0),
        # Process 3 has two calls for one execution.
        event("nrt_execute", 0, 5, 3, model_id="m"),
        event("nrt_execute", 10, 5, 3, model_id="m"),
        event("nc_exec_running", 20, 10, 3, model_id="m", device_core_idx=0),
    ]
    sql = f"""SELECT process_id, start_ts - {T}, duration_ns, submit_ts - {T}
        FROM Execution ORDER BY ALL"""
    assert ask(write(tmp_path, events), sql) == [
        (1, 20, 14, 10),
        (1, 40, 10, 0),
        (2, 5, 11, 0),
        (2, 55, 10, 50),
        (3, 20, 10, None),
    ]


def test_a_framework_trace_finds_its_process_by_rank(tmp_path):
    """In containers the pids differ, and every rank numbers its requests alike."""
    events = [
        event("nc_exec_running", 3000, 1000, pid, exec_id=1, nrta_seq_id="70", worker_gid=rank)
        for rank, pid in enumerate([40, 41])
    ]
    frameworks = [
        [
            span(f"op{rank}", 0, 9000, 1),
            span("launch", 1000, 1000, 1, "privateuse1_runtime", nrt_sequence_id=70),
        ]
        for rank in range(3)
    ]
    source = write(tmp_path, events, frameworks)
    linked = """
        SELECT run.process_id, op.name FROM Execution AS run JOIN SystemProfileEvents AS op
            ON op.trace_id = framework_trace_id AND op.id = operator_id ORDER BY ALL
    """
    assert ask(source, linked) == [(40, "op0"), (41, "op1")]
    alone = "SELECT rank FROM IngestIssue JOIN Trace USING (trace_id) WHERE code = 'not_linked'"
    assert ask(source, alone) == [(2,)]


def test_events_that_an_export_repeats_are_loaded_once(tmp_path):
    spans = [span(f"aten::op{n}", n * 10_000, 5000, 4) for n in range(3)]
    copies = [event(f"aten::op{n}", n * 10_000, 5000, type=99999, thread_id=9) for n in range(3)]
    source = write(tmp_path, [event("nrt_execute", 100, 900), *copies], [spans])
    sql = "SELECT kind, count(*) FROM SystemProfileEvents JOIN Trace USING (trace_id) GROUP BY ALL"
    assert sorted(ask(source, sql)) == [("framework", 3), ("system", 1)]
    assert ask(source, "SELECT count FROM IngestIssue WHERE code = 'same_events'") == [(3,)]


def test_launches_tells_latency_from_queueing():
    tables = {
        "Trace": ("trace_id name", (1, "a")),
        "Execution": (
            "trace_id id model_name start_ts end_ts duration_ns submit_ts",
            (1, 1, "/m/a.neff", 10, 50, 40, 0),
            (1, 2, "/m/a.neff", 50, 70, 20, 20),
            (1, 3, "/m/a.neff", 100, 130, 30, None),
        ),
    }
    [row] = records(run("launches", tables))
    assert list(row.values())[4:] == ["a.neff", None, 3, 90, 30, 2, 1, 20, 30]
    [late] = records(run("launches", tables, start_ts=90))
    assert (late["executions"], late["submitted"], late["queued"]) == (1, 0, None)
