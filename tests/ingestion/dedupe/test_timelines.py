"""A Perfetto file beside the recording that it shows, and beside another run."""

import shutil

import pytest

import explorer_db
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests.readers.framework.perfetto.test_perfetto import BEGIN, END, built, event
from tests.readers.loaded import ask, losses

_INSTRUCTIONS = "SELECT opcode, start_ts, end_ts FROM Instruction"
_CALLS = """
    SELECT name, start_ts, end_ts FROM SystemProfileEvents
    WHERE trace_event_source <> 'framework' AND end_ts IS NOT NULL
"""


def drawn(spans, move):
    return built(
        *(
            event(move(time), type, uuid, name=name)
            for uuid, (name, start, end) in enumerate(spans, 1)
            for time, type in ((start, BEGIN), (end, END))
        )
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    workload = Workload(executions=4, tiles=2, steps=1)
    folder = write_raw([workload], tmp_path_factory.mktemp("drawn"))
    instructions, calls = ask(folder, _INSTRUCTIONS), ask(folder, _CALLS)
    zero = min(start for _, start, _ in calls)
    files = {
        "ntff": drawn([*instructions, *[("a DMA packet", 5, 9)] * 200], lambda time: time + 1000),
        "system_profile": drawn(calls, lambda time: time - zero + 1),
        # Another run, which begins alike and then falls behind.
        "device_profile_model_1": drawn(instructions, lambda time: time + time // 300),
    }
    for name, data in files.items():
        (folder / f"{name}.pftrace").write_bytes(data)
    return folder


def test_only_the_file_of_another_run_is_loaded(folder):
    loaded = ask(folder, "SELECT parse_filename(path) FROM Trace WHERE format = 'perfetto'")
    assert loaded == [("device_profile_model_1.pftrace",)]


def test_what_is_left_out_is_reported_with_its_original(folder):
    left_out = """
        SELECT parse_filename(path), contains(message, '.ntff') FROM IngestIssue
        WHERE code = 'same_recording' ORDER BY 1
    """
    assert ask(folder, left_out) == [("ntff.pftrace", True), ("system_profile.pftrace", False)]


@pytest.fixture(scope="module")
def windowed(tmp_path_factory):
    """A capture, and beside it our export of the time around one instruction."""
    folder = write_raw([Workload(executions=2, tiles=1, steps=1)], tmp_path_factory.mktemp("part"))
    with explorer_db.open(folder) as profile:
        starts = profile.sql("SELECT start_ts FROM Event WHERE source = 'instruction' ORDER BY 1")
        start = int(starts.start_ts[40])
        profile.export(folder / "part.pftrace", to="perfetto", start_ts=start, end_ts=start + 1)
    return folder


def test_our_export_of_a_window_is_left_out(windowed):
    assert ask(windowed, "FROM Trace WHERE format = 'perfetto'") == []
    codes = ask(windowed, "SELECT code FROM IngestIssue WHERE path LIKE '%.pftrace'")
    assert codes == [("same_recording",)]


def test_our_export_beside_a_part_of_its_capture_adds_only_the_rest(windowed, tmp_path):
    shutil.copytree(windowed, tmp_path / "run", ignore=shutil.ignore_patterns("*.pb", "*.json"))
    spans = "SELECT category, count(*) FROM SystemProfileEvents GROUP BY ALL"
    alone = dict(ask(windowed / "part.pftrace", spans))
    assert alone.keys() > {"instruction"}
    of_host = {name: count for name, count in alone.items() if name not in ("instruction", "dma")}
    assert dict(ask(tmp_path / "run", spans)) == of_host
    assert losses(tmp_path / "run") == []
