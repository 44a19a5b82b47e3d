"""Each phase of a Chrome trace, in files written by hand and loaded together."""

import json

import pytest

from tests.readers.loaded import ask

BASE = 1_735_632_360_000_000_000


def event(ph, name, ts, dur=None, pid=7, tid=1, **others):
    fields = {"ph": ph, "name": name, "ts": ts, "dur": dur, "pid": pid, "tid": tid, **others}
    return {key: value for key, value in fields.items() if value is not None}


def device(cat, name, ts, **others):
    return event("X", name, ts, 1, pid=0, tid=3, cat=cat, **others)


def named(what, name, **place):
    return event("M", f"{what}_name", None, args={"name": name}, **place)


MEMORY = {"Device Type": 1, "Device Id": 2, "Total Allocated": 64, "Total Reserved": 512}
CLASSES = {
    ("kernel", "gemm<AllReduceTag>"): "compute",
    ("kernel", "ncclDevKernel_AllReduce"): "collective",
    ("gpu_memcpy", "Memcpy HtoD"): "memory",
    ("gpu_memset", "Memset"): "memory",
    ("gpu_user_annotation", "nccl:all_reduce"): None,
    ("cuda_sync", "Stream Sync"): None,
    ("privateuse1_driver", "aten::mm"): "compute",
    ("privateuse1_driver", "c10d::allreduce_"): "collective",
    ("privateuse1_driver", "nrt_tensor_write"): "memory",
    ("privateuse1_novel", "barrier"): "other",
}
TRACES = {
    "torch": [
        event("X", "PyTorch Profiler (0)", 0, 99, "Spans", "PyTorch Profiler", cat="Trace"),
        event("X", "mm", 2, 3, args={"Input Dims": [[2, 3]], "External id": 5}),
        event("X", "ProfilerStep#4", 1, 10, cat="user_annotation"),
        event("X", "submit", 3, 1, args={"correlation": 8, "nrt_sequence_id": 2**64 - 1}),
        event("i", "[memory]", 6, args=MEMORY),
        event("X", "crosses", 10, 5, tdur=4, args={"a": 1}),
        event("X", "wait", 2, 1, pid=0, tid=3, cat="cuda_sync"),
        named("process", "python"),
        named("thread", "main"),
    ],
    "halves": [
        event("E", None, 0),
        event("B", "outer", 1, args={"a": 1}),
        event("B", "other thread", 2, tid=2),
        event("E", None, 9, args={"b": 2}),
        event("B", "inner", 3),
        event("E", "inner", 4),
        event("B", "empty", 4),
        event("E", None, 4),
    ],
    "async": [
        event("b", "request", 1, cat="net", id=1),
        event("b", "request", 2, cat="net", id=2),
        event("n", "sent", 3, cat="net", id=1),
        event("e", "request", 4, cat="net", id=1, tid=2),
        event("e", "request", 7, cat="net", id=2),
        event("b", "shared", 8, cat="net", id2={"global": "0x1"}),
        event("e", "shared", 10, cat="net", id2={"global": "0x1"}, pid=8),
        event("S", "old", 11, cat="net", id=1),
        event("F", "old", 15, cat="net", id=1),
    ],
    "counters": [
        event("C", "queue", 1, args={"in": 2, "out": 0.5}),
        event("C", "loss", 2, args={"value": "7"}, id=3),
        event("O", "snapshot", 3),
        named("process", "trainer"),
    ],
    "flows": [
        event("X", "operator", 0, 9),
        event("X", "launch", 1, 2),
        event("X", "relay", 4, 2, tid=2),
        device("kernel", "first", 10),
        device("kernel", "second", 20),
        event("s", "f", 1, cat="ac2g", id=1),
        event("f", "f", 10, pid=0, tid=3, cat="ac2g", id=1, bp="e"),
        event("s", "f", 3.5, cat="chain", id=1),
        event("t", "f", 5, tid=2, cat="chain", id=1),
        event("f", "f", 15, pid=0, tid=3, cat="chain", id=1),
        event("s", "f", 1, cat="ac2g", id=2),
    ],
    "ties": [
        event("X", "consumer", 20, 1, tid=3, cat="queue", bind_id="0x1", flow_in=True),
        event("X", "producer", 1, 4, bind_id="0x1", flow_out=True),
        event("X", "within", 1, 2),
        event("B", "relay", 8, tid=2, cat="pool", bind_id="0x1", flow_in=True, flow_out=True),
        event("E", "relay", 11, tid=2),
        event("X", "other consumer", 30, 1, cat="queue", bind_id="0x1", flow_in=True),
        event("X", "unanswered", 40, 1, bind_id=2, flow_out=True),
        event("X", "no part", 50, 1, bind_id=2, flow_in=False),
    ],
    "classes": [device(*key, ts) for ts, key in enumerate(CLASSES)],
    "jax": [
        event("X", "train", 0, 9, pid=701, args={"step_num": "3"}),
        event("X", "fusion", 1, 2, pid=1, tid=13),
        event("X", "ncclKernel", 4, 2, pid=1, tid=13),
        event("X", "jit_train", 1, 5, pid=1, tid=14, args={"step_num": "3"}),
        named("process", "/host:CPU", pid=701),
        named("process", "/device:GPU:0", pid=1),
        named("thread", "Stream #13(Compute)", pid=1, tid=13),
        named("thread", "XLA Modules", pid=1, tid=14),
    ],
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Return a function that gives columns of one trace's rows."""
    folder = tmp_path_factory.mktemp("phases")
    for name, events in TRACES.items():
        facts = {"distributedInfo": {"rank": 3.0}, "baseTimeNanoseconds": BASE}
        trace = {"traceEvents": events} | (facts if name == "torch" else {})
        (folder / f"{name}.json").write_text(json.dumps(trace))

    def select(trace, columns, table="SystemProfileEvents"):
        own = f"trace_id = (SELECT trace_id FROM Trace WHERE name = '{trace}')"
        return ask(folder, f"SELECT {columns} FROM {table} WHERE {own} ORDER BY ALL")

    return select


def test_complete_events_nest_and_one_that_crosses_is_kept(rows):
    assert rows("torch", f"start_ts - {BASE}, name, duration_ns, depth, self_ns, step") == [
        (1000, "ProfilerStep#4", 10_000, 0, 7000, 4),
        (2000, "mm", 3000, 1, 2000, None),
        (2000, "wait", 1000, 0, 1000, None),
        (3000, "submit", 1000, 2, 1000, None),
        (6000, "[memory]", 0, 1, 0, None),
        (10_000, "crosses", 5000, 0, 5000, None),
    ]


def test_arguments_ids_and_names(rows):
    columns = "name, extra_attributes_json ->> 'Input Dims', external_id, correlation_id"
    found = rows("torch", f"{columns}, sequence_id, process_name, thread_name")
    assert ("mm", "[[2,3]]", 5, None, None, "python", "main") in found
    assert ("submit", None, None, 8, str(2**64 - 1), "python", "main") in found
    assert ("crosses", '{"a":1,"tdur":4}') in rows("torch", "name, extra_attributes_json")
    assert rows("torch", "kind, rank, process_id", "Trace") == [("framework", 3, 7)]


def test_memory_events_are_samples_too(rows):
    assert rows("torch", "track, name, timestamp, value, unit", "CounterSample") == [
        ("cuda:2", "Total Allocated", BASE + 6000, 64, "bytes"),
        ("cuda:2", "Total Reserved", BASE + 6000, 512, "bytes"),
    ]


def test_beginnings_pair_with_ends_by_thread_and_time(rows):
    assert rows("halves", "start_ts, name, duration_ns, extra_attributes_json") == [
        (1000, "outer", 8000, '{"a":1,"b":2}'),
        (2000, "other thread", None, None),
        (3000, "inner", 1000, None),
        (4000, "empty", 0, None),
    ]
    issues = rows("halves", "code, count", "IngestIssue")
    assert issues == [("no_duration", 1), ("unclosed_span", 1), ("unmatched_end", 1)]


def test_async_events_pair_by_id(rows):
    assert rows("async", "start_ts, name, duration_ns, depth") == [
        (1000, "request", 3000, 0),
        (2000, "request", 5000, 0),
        (3000, "sent", 0, 1),
        (8000, "shared", 2000, 0),
        (11_000, "old", 4000, 0),
    ]


def test_counters_and_an_unknown_phase(rows):
    assert rows("counters", "timestamp, track, name, value", "CounterSample") == [
        (1000, "trainer", "queue.in", 2),
        (1000, "trainer", "queue.out", 0.5),
        (2000, "trainer", "loss[3]", 7),
    ]
    assert rows("counters", "extra_attributes_json ->> 'name'", "ExtraRecord") == [("snapshot",)]


def test_flows_link_the_spans_that_they_bind_to(rows):
    names = dict(rows("flows", "id, name"))
    edges = rows("flows", "dependency_type, in_id, out_id, gap_time", "Flow")
    assert [(kind, names[cause], names[effect], gap) for kind, cause, effect, gap in edges] == [
        ("ac2g", "launch", "first", 7000),
        ("chain", "operator", "relay", -5000),
        ("chain", "relay", "second", 14_000),
    ]
    assert rows("flows", "code, count", "IngestIssue") == [("unlinked_flow", 1)]


def test_a_bind_id_links_the_spans_that_carry_it(rows):
    names = dict(rows("ties", "id, name"))
    edges = rows("ties", "gap_time, dependency_type, in_id, out_id", "Flow")
    assert [(gap, kind, names[cause], names[effect]) for gap, kind, cause, effect in edges] == [
        (3000, "pool", "producer", "relay"),
        (9000, "queue", "relay", "consumer"),
        (19_000, "queue", "relay", "other consumer"),
    ]
    assert rows("ties", "code, count", "IngestIssue") == [("unlinked_flow", 1)]


def test_classes_of_device_work(rows):
    found = rows("classes", "category, name, work_class")
    assert {(category, name): kind for category, name, kind in found} == CLASSES


def test_jax_gives_classes_by_line(rows):
    assert rows("jax", "name, work_class, step") == [
        ("fusion", "compute", None),
        ("jit_train", None, None),
        ("ncclKernel", "collective", None),
        ("train", None, 3),
    ]
