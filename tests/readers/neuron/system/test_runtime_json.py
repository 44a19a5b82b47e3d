import json

import pytest

from explorer_db.errors import InputError
from tests.readers.loaded import ask, losses

T = 1_760_000_000_000_000_001
SQL = f"""SELECT name, nc_idx, start_ts - {T}, duration_ns, trace_event_source, model_id
    FROM SystemProfileEvents ORDER BY nc_idx, start_ts"""


def half(name, phase, time, tracking=1, nc_idx=0, **data):
    place = {"tracking_id": tracking, "nc_idx": nc_idx, "worker_gid": -1, "thread_id": 5}
    return {"event_type": name, "phase": phase, "timestamp_ns": time, "data": data} | place


def saved(folder, events):
    path = folder / "fetched.json"
    path.write_text(json.dumps({"events": events, "data_version": 2}))
    return path


def test_halves_pair_on_their_core_and_executions_get_their_model(tmp_path):
    model = {"model_id": 2**64 - 1, "model_name": "a.neff"}
    events = [
        half("kbl_exec_pre", "start", T, exec_id=3, **model) | {"nrta_seq_id": 8},
        half("kbl_exec_pre", "start", T + 1, nc_idx=1),
        half("kbl_exec_pre", "stop", T + 5),
        half("kbl_exec_pre", "stop", T + 9, nc_idx=1),
        half("nc_exec_running", "start", T + 10, 2**63, exec_id=3, nc_timestamp_ns=100),
        half("nc_exec_running", "stop", T + 30, 2**63, nc_timestamp_ns=120),
    ]
    path = saved(tmp_path, events)
    assert ask(path, SQL) == [
        ("kbl_exec_pre", 0, 0, 5, "neuron_rt", str(2**64 - 1)),
        ("nc_exec_running", 0, 10, 20, "neuron_hw", str(2**64 - 1)),
        ("kbl_exec_pre", 1, 1, 8, "neuron_rt", None),
    ]
    sql = """SELECT extra_attributes_json ->> 'model_name', extra_attributes_json ->> 'nrta_seq_id',
        worker_gid FROM SystemProfileEvents WHERE nc_idx = 0 ORDER BY start_ts"""
    assert ask(path, sql) == [("a.neff", "8", None), ("a.neff", None, None)]
    assert losses(path) == []


def test_device_times_move_to_the_host_clock_or_are_unknown(tmp_path):
    sync = {"exec_id": 1, "nc_timestamp_ns": 1000, "cpu_timestamp_ns": T}
    events = [half("timestamp_sync_point", "instant", 1000, 9, **sync)] + [
        half("nc_exec_running", phase, time, nc_idx=core, exec_id=2, nc_timestamp_ns=time)
        for core in (0, 1)
        for phase, time in (("start", 1040), ("stop", 1100))
    ]
    path = saved(tmp_path, events)
    assert [row[1:4] for row in ask(path, SQL)] == [(0, 0, 0), (0, 40, 60), (1, None, 60)]
    assert losses(path) == [("no_start", "warning", 1)]


def test_what_cannot_be_paired_or_read_is_counted(tmp_path):
    events = [half("a", "start", T, None), half("a", "stop", T + 1, None), half("b", "stop", "x")]
    assert {("bad_record", "error", 1), ("unpaired_event", "warning", 2)} < {
        *losses(saved(tmp_path, events))
    }


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"event_type": "click", "time": 1}, "is in none of the formats"),
        ({"inner": half("a", "start", T)}, "is not the Neuron runtime's JSON"),
    ],
)
def test_other_json_with_events_is_refused(tmp_path, event, cause):
    with pytest.raises(InputError, match=f"fetched.json {cause}"):
        ask(saved(tmp_path, [event]), SQL)
