"""Text after a trip through a console, a log or an editor: the same rows, or the cause."""

import json

import pytest

import explorer_db
from explorer_db.errors import InputError
from explorer_db.io.encoding import encoding_of
from tests.readers.loaded import ask, losses

pytestmark = pytest.mark.usefixtures("without_summary")

SUMMARY = {"total_time": 2.5e-05, "hbm_read_bytes": 2048000}
EVENTS = [{"timestamp": 10 * n, "duration": 4, "opcode": "MATMUL"} for n in range(9)]
DEVICE = json.dumps({"instruction": EVENTS, "summary": [SUMMARY]})
SPAN = '{"ph": "X", "name": "a", "ts": 1, "dur": 2}'
HALF = '{"event_type": "a", "phase": "%s", "timestamp_ns": %s, "tracking_id": 1.0, "nc_idx": 2.0}'
REPORT = """{"neuron_runtime_data": [], "system_data": {"neuron_hw_counters": {"period": 5,
    "neuron_devices": [{"neuron_device_index": 3.0, "mem_ecc_corrected": 1}]}}}\n"""


def saved(folder, text):
    path = folder / "saved.json"
    path.write_text(text, encoding="utf-8")
    return path


def wrapped(text, width):
    lines = text.splitlines()
    return "\n".join(line[at : at + width] for line in lines for at in range(0, len(line), width))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_the_encoding_shows_in_the_first_characters(encoding):
    data = "-- 日本語".encode(encoding)
    assert data.decode(encoding_of(data)) == "-- 日本語"


def test_a_log_does_not_turn_a_device_trace_into_its_summary(tmp_path):
    log = '{"level": "info", "msg": "x"}\n'
    path = saved(tmp_path, f"{log}\x1b[0m\ufeff{DEVICE}\n{log}")
    assert ask(path, "SELECT count(*) FROM Instruction") == [(9,)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (wrapped(DEVICE, 80), "wrapped at 80 characters"),
        (wrapped(f"n_abc\n    {'total_time':48}1.4000184e-05", 61), "wrapped at 61 characters"),
        (f"output: {DEVICE}", "has other text on its first line"),
        (DEVICE.replace("}, {", "} {", 1), "at byte 69, ',' or ']' is missing"),
        (DEVICE.replace("}, {", "}]}, {", 1), "a stray bracket"),
        (f"[{SPAN}], {SPAN}]", "a stray bracket"),
        ('{"n_abc": {"hbm_read_bytes": 1}}, "total_time": 2}}', "a stray bracket"),
        ('{"events": [%s]}' % (HALF % ("start", "1.76E+18")), "its times were rounded"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        explorer_db.open(saved(tmp_path, text))


def test_a_summary_in_another_case(tmp_path):
    path = saved(tmp_path, "n_abc\n    Total_Time  0.5\n    HBM_READ_BYTES  7\n")
    assert ask(path, "SELECT total_time, hbm_read_bytes FROM Summary") == [(0.5, 7)]


def test_a_csv_title_in_brackets(tmp_path):
    path = tmp_path / "Instruction.csv"
    path.write_text("[INFO] saved\ntimeline_track,start_ts,opcode\nTensor,5,MATMUL\n")
    assert ask(path, "SELECT start_ts FROM Instruction") == [(5,)]


def test_runtime_ids_with_a_point_still_pair(tmp_path):
    halves = ", ".join(HALF % half for half in (("start", 10), ("stop", 14)))
    path = saved(tmp_path, f'{{"events": [{halves}]}}')
    assert ask(path, "SELECT duration_ns, nc_idx FROM SystemProfileEvents") == [(4, 2)]


def test_monitor_reports_cut_within_their_first_key_are_counted(tmp_path):
    path = saved(tmp_path, f"{REPORT}{REPORT[:12]}\n{REPORT}" + "\0" * 500)
    assert losses(path) == [("bad_record", "error", 1), ("cut_off", "warning", 1)]
    assert ask(path, "SELECT DISTINCT track FROM CounterSample") == [("device 3",)]
