"""Real captures beside copies and exports of themselves, and named file by file."""

import shutil
import warnings

import pytest

import explorer_db
from tests.captures import CAPTURES
from tests.readers.loaded import ask, ask_afresh

pytestmark = pytest.mark.real

COUNTS = """
    SELECT (SELECT count(*) FROM Trace), (SELECT count(*) FROM Event),
        (SELECT count(*) FROM Counter), (SELECT count(*) FROM TensorInfo),
        (SELECT sum(hbm_read_bytes)::BIGINT FROM Instruction)
"""
FUSED = "device/trn2-v6/fused_fp32_s512"


def copied(capture, tmp_path, *ignored):
    ignore = shutil.ignore_patterns("*.truth.json", *ignored)
    folder = shutil.copytree(CAPTURES / capture, tmp_path / "run", ignore=ignore)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o700)
    return folder


@pytest.mark.parametrize(
    ("capture", "ignored"),
    [("framework/torch", "*stack*"), ("monitor", ""), ("system/trn2-moe", "*.n?ff"), (FUSED, "")],
)
def test_our_exports_inside_a_capture_change_nothing(capture, ignored, tmp_path):
    folder = copied(capture, tmp_path, ignored)
    alone = ask_afresh(folder, COUNTS)
    with explorer_db.open(folder) as profile, warnings.catch_warnings(action="ignore"):
        profile.export(folder / "tables", to="parquet")
        profile.export(folder / "lake", to="parquet", partitioned=True)
        profile.export(folder / "text", to="json")
        profile.export(folder / "all.pftrace", to="perfetto")
    assert ask(folder, COUNTS) == alone
    assert ask(folder, "FROM IngestIssue WHERE trace_id IS NULL AND severity <> 'info'") == []


def test_an_export_of_two_traces_beside_one_of_them_adds_the_other(tmp_path):
    folder = copied("framework/torch", tmp_path, "*stack*")
    [(_, *alone)] = ask_afresh(folder, COUNTS)
    with explorer_db.open(folder) as profile, warnings.catch_warnings(action="ignore"):
        profile.export(folder / "tables", to="parquet")
    (folder / "torch_plain.pt.trace.json.gz").unlink()
    assert ask(folder, COUNTS) == [(2, *alone)]


def test_a_copy_of_a_monitor_log_is_left_out(tmp_path):
    folder = copied("monitor", tmp_path)
    alone = ask_afresh(folder, COUNTS)
    shutil.copy(folder / "trn1-sample.json", folder / "copy.json")
    assert ask(folder, COUNTS) == alone


def test_a_copy_of_a_system_profile_that_is_cut_inside_a_span_is_left_out(tmp_path):
    folder = copied("system/trn2-moe", tmp_path, "*.n?ff")
    [process] = folder.iterdir()
    alone = ask_afresh(folder, COUNTS)
    events = shutil.copytree(process, folder / "a" / process.name) / "ntrace.pb"
    events.write_bytes(events.read_bytes()[:100_000])
    assert ask(folder, COUNTS) == alone


@pytest.mark.parametrize("name", ["*", "[fv]*.[nj][ts]*"])
def test_files_give_what_their_folder_gives(name):
    assert ask(str(CAPTURES / FUSED / name), COUNTS) == ask(CAPTURES / FUSED, COUNTS)


def test_a_trace_that_is_named_alone_is_read_with_its_neff():
    sql = "SELECT sum(hbm_read_bytes)::BIGINT FROM Instruction"
    exported = ask(CAPTURES / FUSED / "vendor.json", sql)
    assert ask(CAPTURES / FUSED / "fused_exec_2.ntff", sql) == exported != [(None,)]


@pytest.mark.parametrize("name", ["ntrace.pb", "*.pb"])
def test_a_system_profile_is_read_whole_from_any_of_its_files(name):
    [process] = (CAPTURES / "system/trn2-moe").iterdir()
    counts = "SELECT (SELECT count(*) FROM SystemProfileEvents), (SELECT count(*) FROM CpuUsage)"
    assert ask(str(process / name), counts) == [(837 + 2, 7200)]


def test_a_neff_of_another_model_beside_a_named_trace_gives_no_trace(tmp_path):
    folder = copied(FUSED, tmp_path, "*.json")
    shutil.copy(CAPTURES / "device/trn2-v5/stream_256k_fd1k/stream_256k_fd1k.neff", folder)
    assert ask(folder / "fused_exec_2.ntff", "SELECT kind FROM Trace") == [("device",)]


def test_kernels_that_begin_alike_stay_apart_in_a_window():
    traces = [
        CAPTURES / f"device/inf2-v5/128x128x{size}/profile.ntff" for size in (408, 928, 944, 976)
    ]
    with warnings.catch_warnings(action="ignore"):
        stored = explorer_db.ingest(traces, "early", filters=explorer_db.Filters(end_ts=400))
    assert stored.traces == len(traces)


def test_exports_of_two_windows_add_up_to_their_recording(tmp_path):
    trace, count = CAPTURES / FUSED / "fused_exec_2.ntff", "SELECT count(*) FROM Instruction"
    for bound in ("start_ts", "end_ts"):
        window = explorer_db.Filters(**{bound: 12_000})
        with (
            warnings.catch_warnings(action="ignore"),
            explorer_db.open(trace, filters=window) as part,
        ):
            part.export(tmp_path / bound, to="parquet")
    assert ask(tmp_path, count) == ask(str(tmp_path / "*"), count) == ask(trace, count)


def test_an_xplane_and_the_json_made_from_it_are_one_recording_in_a_glob():
    folder = CAPTURES / "framework/jax"
    assert ask(str(folder / "*"), COUNTS) == ask(folder, COUNTS)
