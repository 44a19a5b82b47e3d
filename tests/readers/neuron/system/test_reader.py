import gzip
import json
import random
import shutil

import pytest

from explorer_db.codecs.protobuf.messages import system_pb2 as pb
from explorer_db.errors import InputError
from explorer_db.readers.common import spool
from explorer_db.readers.neuron.system import frames, hbm
from tests.readers.loaded import ask, losses
from tests.readers.neuron.system.folders import INSTANT, START, STOP, T, framed, half, saved, span

TIMES = f"start_ts - {T}, end_ts - {T}, duration_ns"
CALL = span("nrt_execute", 0, 9, 1)


def events(folder, columns, where="true"):
    return ask(folder, f"SELECT {columns} FROM SystemProfileEvents WHERE {where} ORDER BY id")


def extras(folder, where="true"):
    return [json.loads(text or "{}") for (text,) in events(folder, "extra_attributes_json", where)]


@pytest.fixture(params=["whole", "in pieces"])
def _any_block_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(frames, "BLOCK_BYTES", 70)
        monkeypatch.setattr(spool, "CHUNK_ROWS", 3)
        monkeypatch.setattr(hbm, "RUN_CALLS", 1)


@pytest.mark.usefixtures("_any_block_size")
def test_halves_pair_in_any_order_and_executions_get_their_model(tmp_path):
    device = {"exec_id": 3, "device_core_idx": 4, "nc_timestamp_ns": 70}
    halves = [
        *span("nrt_execute", 0, 100, 2**60, model_id=11),
        *span("kbl_exec_pre", 10, 20, 2, model_id=11, exec_id=3),
        *span("nc_exec_running", 30, 90, 3, {"nc_timestamp_ns": 130}, **device),
        *span("kbl_exec_pre", 200, 220, 4, model_id=12, exec_id=3, nc_idx=1),
        *span("nc_exec_running", 230, 290, 5, nc_idx=1, **device),
        *span("nc_exec_running", 300, 390, 6, nc_idx=2, **device),
        half("timestamp_sync_point", INSTANT, 95, 7, exec_id=3, nc_timestamp_ns=1),
        *span("nc_model_switch", 25, 29, 8, model_id=12, **device),
    ]
    saved(tmp_path, halves[1::2] + halves[::2], models={11: "a.neff", 12: "b.neff"})
    columns = f"id, {TIMES}, trace_event_source, parent_id, pcore_idx, model_id, exec_id"
    assert events(tmp_path, columns) == [
        (2, 10, 20, 10, "neuron_rt", 2**60, None, "11", 3),
        (3, 30, 90, 60, "neuron_hw", None, 4, "11", 3),
        (4, 200, 220, 20, "neuron_rt", None, None, "12", 3),
        (5, 230, 290, 60, "neuron_hw", None, 4, "12", 3),
        (6, 300, 390, 90, "neuron_hw", None, 4, None, 3),
        (7, 95, 95, 0, "neuron_hw", None, None, "11", 3),
        (8, 25, 29, 4, "neuron_hw", None, 4, "12", 3),
        (2**60, 0, 100, 100, "neuron_rt", None, None, "11", None),
    ]
    assert extras(tmp_path, "id = 3") == [
        {"exec_id": "3", "model_id": "11", "model_name": "a.neff"}
        | {"nc_timestamp_ns": "70", "stop_nc_timestamp_ns": "130"}
    ]
    assert losses(tmp_path) == []


def test_an_execution_that_two_models_claim_has_none(tmp_path):
    claims = [h for n in (1, 2) for h in span("kbl_exec_pre", n, 5, n, model_id=n, exec_id=1)]
    saved(tmp_path, claims + span("nc_exec_running", 6, 9, 3, exec_id=1))
    assert events(tmp_path, "model_id", "id = 3") == [(None,)]


def test_attributes_of_both_halves_are_kept_whatever_their_text(tmp_path):
    odd = {'k"\\\n': 'é"\\\0\t', "empty": "", "device_core_idx": "left"}
    start = half("nrt_execute", START, 0, 1, {"nrta_seq_id": 0}, same=1, size=2, **odd)
    stop = half("nrt_execute", STOP, 1, 1, same=1, size=3, result=4, worker_gid=-1)
    saved(tmp_path, [start, stop, *span("nrt_execute", 2, 3, 2)])
    both = {"same": "1", "size": "2", "stop_size": "3", "result": "4", "nrta_seq_id": "0"}
    assert extras(tmp_path) == [odd | both, {}]
    assert events(tmp_path, "nc_idx, worker_gid, pcore_idx") == [(0, None, None)] * 2


@pytest.mark.usefixtures("_any_block_size")
def test_halves_without_a_partner_are_kept_and_drops_counted(tmp_path):
    alone = [half("nrt_execute", STOP, 20, 2), half("kbl_exec_pre", START, 30, 3)]
    saved(tmp_path, alone + CALL, system_trace_total_event_count=10)
    assert events(tmp_path, TIMES) == [(0, 9, 9), (30, None, None), (None, 20, None)]
    assert {("dropped_events", "error", 6), ("unpaired_event", "warning", 2)} < {*losses(tmp_path)}
    assert ask(tmp_path, "SELECT is_sampled FROM Trace") == [(True,)]


def test_a_second_copy_does_not_add_to_the_drops(tmp_path):
    (tmp_path / "one").mkdir()
    saved(tmp_path / "one", CALL, system_trace_total_event_count=10)
    shutil.copytree(tmp_path / "one", tmp_path / "copy")
    assert losses(tmp_path) == [("dropped_events", "error", 8)]


def test_an_event_stamped_zero_does_not_cost_a_lone_stop_its_time(tmp_path):
    saved(tmp_path, [*CALL, half("nrt_execute", STOP, 20, 2), *span("kbl_exec_pre", -T, 5, 3)])
    assert events(tmp_path, TIMES) == [(0, 9, 9), (None, None, None), (None, 20, None)]


def test_the_older_form_with_one_record_for_a_span(tmp_path):
    old = pb.Event(timestamp=T, event_type=1, id=1, duration=50, nc_idx=3, parent_id=9, hint="h")
    saved(tmp_path, [pb.Event(timestamp=T + 60, event_type=99, id=2)])
    info = tmp_path / "trace_info.pb"
    info.write_bytes(info.read_bytes() + pb.TraceInfo(events=[old]).SerializeToString())
    assert events(tmp_path, f"name, {TIMES}, nc_idx") == [
        ("nrt_execute", 0, 50, 50, 3),
        ("event_type_99", 60, None, None, None),
    ]
    assert extras(tmp_path) == [{"hint": "h", "parent_id": "9"}, {}]
    assert losses(tmp_path) == [("unknown_event_type", "warning", 1)]


def test_a_cut_off_file_keeps_its_whole_records(tmp_path):
    saved(tmp_path, CALL + span("nrt_execute", 10, 19, 2))
    (tmp_path / "ntrace.pb").write_bytes(
        (tmp_path / "ntrace.pb").read_bytes()[: len(framed(CALL)) + 9]
    )
    assert events(tmp_path, TIMES) == [(0, 9, 9)]
    assert losses(tmp_path) == [("cut_off", "error", 2)]
    assert ask(tmp_path, "SELECT is_sampled FROM Trace") == [(True,)]


def test_impossible_numbers_and_a_cut_between_samples_are_counted(tmp_path):
    sizes = {"allocated_bytes": 2**63 - 1, "total_bytes": -(2**63), "usage_type_total_bytes": 1}
    huge = span("nrt_dma_mem_alloc", 0, 9, 2**31 - 1, is_nc_hbm=1, mla_idx=0, hbm_idx=0, **sizes)
    late = pb.Event(timestamp=2**63, phase=INSTANT)
    without_id = half("generic", INSTANT, 10)
    saved(tmp_path, [*huge, late, without_id], host_stats={"host_mem": {"count": 3}})
    (tmp_path / "host_mem.pb").write_bytes(framed([pb.MemorySample(timestamp=T, usage=1)]))
    assert events(tmp_path, TIMES) == [(0, 9, 9), (10, 10, 0)]
    assert losses(tmp_path) == [
        ("bad_allocation", "warning", 1),
        ("bad_record", "error", 1),
        ("missing_samples", "warning", 2),
    ]
    saved(tmp_path, CALL, system_trace_total_event_count=2**64 - 1)
    with pytest.raises(InputError, match="its count of events is impossible"):
        events(tmp_path, "id")


def test_a_missing_or_damaged_file_is_named(tmp_path):
    for name in ("no_info", "no_events", "damaged"):
        saved(tmp_path / name, CALL)
    (tmp_path / "no_info/trace_info.pb").unlink()
    (tmp_path / "no_events/ntrace.pb").unlink()
    (tmp_path / "damaged/trace_info.pb").write_bytes(b"\x08\x02\x52\x7f")
    with pytest.raises(InputError, match=r"ntrace.pb cannot be read without its trace_info.pb"):
        events(tmp_path / "no_info", "id")
    with pytest.raises(InputError, match=r"trace_info.pb is cut off or damaged"):
        events(tmp_path / "damaged", "id")
    with pytest.raises(InputError, match=r"no_events.*There is no ntrace.pb"):
        events(tmp_path / "no_events", "id")


def test_both_layouts_and_many_hosts_in_a_folder_or_an_archive(tmp_path):
    root = tmp_path / "out"
    saved(root / "i-1_pid_7", CALL)
    saved(root / "i-2_pid_7/100", CALL, instance_id="i-2")
    empty = saved(root / "i-2_pid_8/100", [], instance_id="i-00000000000000000", pid=8)
    for name in ("cpu_util.pb", "host_mem.pb"):
        (empty / name).touch()
    sql = "SELECT name, instance_id, process_id, is_synthetic FROM Trace ORDER BY name"
    for source in (root, shutil.make_archive(tmp_path / "out", "gztar", root)):
        assert ask(source, sql) == [
            ("i-1_pid_7", "i-1", 7, False),
            ("i-2_pid_7/100", "i-2", 7, False),
            ("i-2_pid_8/100", "i-00000000000000000", 8, True),
        ]
        assert losses(source) == []


def test_samples_in_renamed_and_compressed_files(tmp_path):
    server = {"id": 4, "size": 2}
    saved(tmp_path, CALL, host_stats={"memory_bytes": 200}, ultraserver=server)
    loads = [(0, 0, 0), (0, 1, 0), (1, 0, 12.5), (1, 1, 0)]
    cpu = framed(pb.CpuSample(timestamp=T + t, cpu_id=id, util=util) for t, id, util in loads)
    (tmp_path / "host_mem.pb").write_bytes(cpu)
    (tmp_path / "b.gz").write_bytes(gzip.compress(framed([pb.MemorySample(timestamp=T, usage=50)])))
    (tmp_path / "ntrace.pb").rename(tmp_path / "ntrace (1).pb")
    (tmp_path / "trace_info.pb").rename(tmp_path / "info")
    sql = f"SELECT timestamp - {T}, cpu_id, util_percent FROM CpuUsage ORDER BY ALL"
    assert ask(tmp_path, sql) == [(0, "0", None), (0, "1", None), (1, "0", 12.5), (1, "1", 0)]
    sql = "SELECT used_bytes, used_percent, ultraserver_id, ultraserver_instance_index"
    assert ask(tmp_path, f"{sql} FROM HostMemUsage") == [(50, 25, 4, 0)]
    assert events(tmp_path, TIMES) == [(0, 9, 9)]


def test_a_second_file_of_one_kind_is_reported(tmp_path):
    saved(tmp_path, CALL)
    (tmp_path / "copy.pb").write_bytes(framed(span("nrt_execute", 5, 6, 1)))
    assert events(tmp_path, TIMES) == [(0, 9, 9)]
    assert losses(tmp_path) == [("skipped_file", "warning", 1)]


def test_metadata_and_the_device_traces_beside_it(tmp_path):
    saved(tmp_path, CALL, session_init_timestamp_ns=86_400 * 10**9 + 5000)
    for name in ("12_instid_0_vnc_3", "12_vnc_1", "profile", "profile_nc_2_session_0"):
        (tmp_path / f"{name}.ntff").write_bytes(b"x")
    (tmp_path / "profile_nc_3_session_0.ntff").touch()
    columns = "device_profile_name, process_id, nc_id, session_id, model_id"
    assert ask(tmp_path, f"SELECT {columns} FROM DeviceProfileList ORDER BY ALL") == [
        ("12_instid_0_vnc_3", 7, 3, None, 12),
        ("12_vnc_1", 7, 1, None, 12),
        ("profile", None, None, None, None),
        ("profile_nc_2_session_0", 7, 2, 0, None),
    ]
    assert ask(tmp_path, "SELECT first_ts, first_ts_ns, last_ts FROM SystemProfileMetadata") == [
        ("1970-01-02 00:00:00.000005 +0000 UTC", "86400000005000", None)
    ]


@pytest.mark.parametrize("packing", ["gztar", "zip"])
def test_device_traces_are_listed_within_an_archive(tmp_path, packing):
    for pid in (7, 8):
        folder = saved(tmp_path / f"out/i-1_pid_{pid}", CALL, pid=pid)
        (folder / f"{pid}0_vnc_1.ntff").write_bytes(b"x")
        (folder / f"._{pid}0_vnc_1.ntff").write_bytes(b"x")
        (folder / f"{pid}0_vnc_2.ntff").touch()
    archive = shutil.make_archive(tmp_path / "out", packing, tmp_path / "out")
    sql = "SELECT device_profile_name, process_id FROM DeviceProfileList ORDER BY ALL"
    assert ask(archive, sql) == [("70_vnc_1", 7), ("80_vnc_1", 8)]


def call(time, change, total, category_total, usage_type="tensor", **attributes):
    name, key = ("alloc", "allocated_bytes") if change > 0 else ("dealloc", "freed_bytes")
    stop = {key: abs(change), "total_bytes": total, "usage_type_total_bytes": category_total}
    given = {"mla_idx": 0, "hbm_idx": 1, "is_nc_hbm": 1, "usage_type": usage_type} | attributes
    return span(f"nrt_dma_mem_{name}", time, time + 1, time, stop, **given)


def levels(folder):
    columns = "total_bytes, tensors_bytes, weights_bytes, unknown_bytes, io_bytes"
    return ask(folder, f"SELECT {columns} FROM SystemProfileHbmUsage ORDER BY timestamp")


@pytest.mark.usefixtures("_any_block_size")
def test_a_stack_holds_the_sum_of_its_physical_cores(tmp_path):
    """Three cores begin with 1000 (600 of it tensors), 50 and 7 bytes."""
    calls = [
        *call(10, 100, 1100, 700),
        *call(20, 5, 55, 5, "weight"),
        *call(30, 16, 1100, 700, is_nc_hbm=0),
        *call(40, -100, 1000, 600),
        *call(50, 999, 55, 5, "weight"),  # It failed.
        *call(60, 2, 9, 2, nc_idx=1),
    ]
    assert levels(saved(tmp_path, calls[::-1])) == [
        (1157, 700, 0, 457, None),
        (1162, 700, 5, 457, None),
        (1062, 600, 5, 457, None),
        (1062, 600, 5, 457, None),
        (1064, 602, 5, 457, None),
    ]
    assert losses(tmp_path) == []


@pytest.mark.parametrize("run", [1, 7, 1024])
def test_levels_are_the_planted_ones_however_many_calls_are_taken_at_once(
    tmp_path, monkeypatch, run
):
    """Two logical cores of two, with a failed call now and then."""
    monkeypatch.setattr(hbm, "RUN_CALLS", run)
    chance = random.Random(0)
    held = [{"tensor": (core + 1) * 10**7, "weight": (core + 1) * 10**6} for core in range(4)]
    calls, expected = [], []
    for step in range(1, 400):
        core, usage = chance.randrange(4), chance.choice(["tensor", "weight"])
        change = chance.choice([-1, 1]) * chance.randrange(1, 1000)
        held[core][usage] += change * bool(step % 90)
        total = sum(held[core].values())
        calls += call(2 * step, change, total, held[core][usage], usage, nc_idx=core // 2)
        tensors, weights = (sum(own[name] for own in held) for name in ("tensor", "weight"))
        expected.append((tensors + weights, tensors, weights, 0, None))
    assert levels(saved(tmp_path, calls)) == expected
    assert losses(tmp_path) == []


@pytest.mark.parametrize(("cores", "lost"), [(1, []), (2, [("hbm_total_jumps", "warning", 1)])])
def test_a_jump_in_the_totals_matters_only_between_two_cores(tmp_path, cores, lost):
    calls = call(10, 1, 1000, 1000) + call(20, 1, 10, 10) + call(30, 1, 900, 900)
    assert levels(saved(tmp_path, calls, logical_nc_size=cores))[-1][0] == 900 + 10 * (cores - 1)
    assert losses(tmp_path) == lost
