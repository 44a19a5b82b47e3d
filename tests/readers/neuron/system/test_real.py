"""Holds every row against what the protobuf library reads from real captures."""

import json
import shutil
from collections import defaultdict
from itertools import pairwise

import pytest

from explorer_db.codecs.protobuf.messages import system_pb2 as pb
from tests.captures import CAPTURES, each_capture
from tests.readers.loaded import ask, losses

pytestmark = pytest.mark.real
each_process = each_capture("system/**/trace_info.pb")


@pytest.fixture
def folder(path, tmp_path):
    for file in path.parent.glob("*.pb"):
        shutil.copy(file, tmp_path)
    return tmp_path


def messages(path, kind):
    with path.open("rb") as file:
        while length := int.from_bytes(file.read(4), "little"):
            yield kind.FromString(file.read(length))


def spans(folder):
    """Yield each event's start and stop; an instant is both."""
    events = list(messages(folder / "ntrace.pb", pb.Event))
    stops = {event.tracking_id: event for event in events if event.phase == 2}
    for start in events:
        if start.phase != 2:
            yield start, stops[start.tracking_id] if start.phase == 1 else start


@each_capture("system/trn2-moe/*/trace_info.pb")
def test_counts(folder):
    sql = """SELECT count(*) FILTER (duration_ns > 0), count(*) FILTER (duration_ns = 0),
        (SELECT count(*) FROM CpuUsage), (SELECT count(*) FROM HostMemUsage)
        FROM SystemProfileEvents"""
    assert ask(folder, sql) == [(837, 2, 7200, 600)]
    assert losses(folder) == []
    [model] = (CAPTURES / "system/trn2-moe").glob("*/neff_*.neff")
    sql = "SELECT model_id FROM SystemProfileEvents WHERE name = 'nc_exec_running'"
    assert ask(folder, sql) == [(model.stem.removeprefix("neff_"),)] * 2


@each_process
def test_every_event(folder):
    info = pb.TraceInfo.FromString((folder / "trace_info.pb").read_bytes())
    tables = {table.category: table.entries for table in info.interned_data}
    models = {
        (start.attributes["nc_idx"], start.attributes["exec_id"]): start.attributes["model_id"]
        for start, _ in spans(folder)
        if tables["ntrace_inspect_type"][start.event_type] == b"kbl_exec_pre"
    }
    expected = {}
    for start, stop in spans(folder):
        extras = dict(stop.attributes) | dict(start.attributes)
        if stop is not start and "nc_timestamp_ns" in stop.attributes:
            extras["stop_nc_timestamp_ns"] = stop.attributes["nc_timestamp_ns"]
        if start.HasField("nrta_seq_id"):
            extras["nrta_seq_id"] = str(start.nrta_seq_id)
        if model := extras.get("model_id") or models.get((extras["nc_idx"], extras.get("exec_id"))):
            extras |= {"model_id": model, "model_name": tables["system_trace"][int(model)].decode()}
        places = [extras.pop(key, None) for key in ("nc_idx", "worker_gid", "device_core_idx")]
        expected[start.id] = [
            tables["ntrace_inspect_type"][start.event_type].decode(),
            *(start.timestamp, stop.timestamp, stop.timestamp - start.timestamp),
            "neuron_hw" if "nc_timestamp_ns" in extras else "neuron_rt",
            *(info.instance_id, info.pid, start.thread_id, *places),
            *(model, extras.get("exec_id"), extras),
        ]
    sql = """SELECT id, name, start_ts, end_ts, duration_ns, trace_event_source, instance_id,
        process_id, thread_id, nc_idx::TEXT, worker_gid::TEXT, pcore_idx::TEXT, model_id,
        exec_id::TEXT, coalesce(extra_attributes_json, '{}') FROM SystemProfileEvents"""
    assert {id: [*row, json.loads(text)] for id, *row, text in ask(folder, sql)} == expected


@each_process
def test_every_sample(folder):
    cpu = list(messages(folder / "cpu_util.pb", pb.CpuSample))
    assert set(ask(folder, "SELECT timestamp, cpu_id, util_percent FROM CpuUsage")) == {
        (s.timestamp, str(s.cpu_id), s.util if s.timestamp > cpu[0].timestamp else None)
        for s in cpu
    }
    assert set(ask(folder, "SELECT timestamp, used_bytes FROM HostMemUsage")) == {
        (s.timestamp, s.usage) for s in messages(folder / "host_mem.pb", pb.MemorySample)
    }


@each_capture("system/trn2-moe/*/trace_info.pb")
def test_hbm_moves_by_each_call_and_ends_at_the_sum_of_both_cores(folder):
    changes, last = defaultdict(list), defaultdict(dict)
    for start, stop in sorted(spans(folder), key=lambda halves: halves[1].timestamp):
        if start.attributes.get("is_nc_hbm") == "1":
            after = {k: int(v) for k, v in stop.attributes.items() if k.endswith("_bytes")}
            stack = int(start.attributes["hbm_idx"])
            changes[stack].append(after.get("allocated_bytes", 0) - after.get("freed_bytes", 0))
            # In this capture one core of each pair stays under 2 MB and the other over it.
            last[stack][after["total_bytes"] < 2_000_000] = after["total_bytes"]
    sql = "SELECT hbm_idx, list(total_bytes ORDER BY timestamp) FROM SystemProfileHbmUsage"
    found = dict(ask(folder, f"{sql} GROUP BY ALL"))
    assert sorted(found) == [0, 1, 2, 3]
    for stack, totals in found.items():
        assert [b - a for a, b in pairwise(totals)] == changes[stack][1:]
        assert totals[-1] == sum(last[stack].values())
