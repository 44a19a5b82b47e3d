"""A run that is missing a part passes no gate, and replaces no profile with nothing."""

import json
import shutil
import warnings

import pytest

import explorer_db
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests.readers.loaded import ask

pytestmark = [
    pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning"),
    pytest.mark.usefixtures("without_series"),
]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A raw trace, its NEFF and an export of it."""
    raw = write_raw([Workload(executions=1, tiles=1)], tmp_path_factory.mktemp("raw"))
    folder = tmp_path_factory.mktemp("whole")
    for suffix in ("ntff", "neff"):
        shutil.copy(next(raw.glob(f"*.{suffix}")), folder / f"x.{suffix}")
    with explorer_db.open(folder) as profile, warnings.catch_warnings(action="ignore"):
        profile.export(folder / "vendor.json", to="json")
    return folder


def damaged(whole, tmp_path, share):
    folder = shutil.copytree(whole, tmp_path / "damaged")
    data = (folder / "x.ntff").read_bytes()
    (folder / "x.ntff").write_bytes(data[: int(len(data) * share)])
    return folder


def job(folder, *texts):
    folder.mkdir()
    for rank, text in enumerate(texts):
        (folder / f"rank{rank}.json").write_text(text)
    return folder


def steps(pid):
    step = {"ph": "X", "cat": "user_annotation", "pid": pid, "tid": 1, "dur": 90}
    events = [step | {"name": f"ProfilerStep#{n}", "ts": 100 * n} for n in range(8)]
    return json.dumps({"traceEvents": events})


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_trace_beside_an_older_export_fails_the_gate(whole, tmp_path, share):
    folder = damaged(whole, tmp_path, share)
    with pytest.raises(explorer_db.InputError, match=r"later run is incomplete.*x\.ntff"):
        explorer_db.diff(whole, folder).regressions(0.05)
    with explorer_db.open(folder) as profile:
        findings = profile.report().to_dict()["findings"]
    assert {each["status"] for each in findings if each["rule"] == "capture"} == {"fired"}


def test_the_empty_trace_of_an_unused_core_is_no_loss(whole, tmp_path):
    folder = shutil.copytree(whole, tmp_path / "run")
    (folder / "profile_nc_1_session_0.ntff").touch()
    explorer_db.ingest(folder, "good", strict=True)
    assert explorer_db.diff(whole, "good").regressions(0.05) == []
    (folder / "profile_rank_1.ntff").touch()
    with pytest.raises(explorer_db.InputError, match=r"rank_1\.ntff is empty"):
        explorer_db.ingest(folder, "bad", strict=True)


def test_a_chrome_trace_cut_in_the_middle_fails_the_gate(tmp_path):
    before, after = job(tmp_path / "a", steps(1)), job(tmp_path / "b", steps(1)[:500])
    with pytest.raises(explorer_db.InputError, match="cut off"):
        explorer_db.diff(before, after).regressions(0.05)


def test_a_rank_that_is_empty_on_both_sides_fails_the_gate_unless_left_out(tmp_path):
    runs = [job(tmp_path / name, steps(1), "") for name in "ab"]
    for trace in (None, "rank*"):
        with pytest.raises(explorer_db.InputError, match=r"rank1\.json is empty"):
            explorer_db.diff(*runs, trace=trace).regressions(0.05)
    narrowed = explorer_db.diff(*runs, trace="rank0")
    assert narrowed.regressions(0.05) == []
    assert "The later run is narrowed to rank0." in narrowed.warnings


def test_an_export_passes_on_that_a_file_was_lost(tmp_path):
    with explorer_db.open(job(tmp_path / "a", steps(1), "")) as profile:
        profile.export(tmp_path / "out", to="parquet")
    with pytest.raises(explorer_db.InputError, match="incomplete"):
        explorer_db.diff(tmp_path / "out", tmp_path / "out").regressions(0.05)


@pytest.mark.parametrize(("share", "strict"), [(0, True), (0.001, False)])
def test_a_model_whose_trace_is_lost_replaces_no_profile(whole, tmp_path, share, strict):
    explorer_db.ingest(whole / "x.ntff", "kept")
    folder = damaged(whole, tmp_path, share)
    (folder / "vendor.json").unlink()
    with pytest.raises(explorer_db.InputError, match=r"x\.ntff"):
        explorer_db.ingest(folder, "kept", replace=True, strict=strict)
    assert ask("kept", "SELECT kind FROM Trace") == [("device",)]


def test_one_process_does_not_vouch_for_the_empty_trace_of_another(whole, tmp_path):
    for process, data in (("i-0a_pid_1", (whole / "x.ntff").read_bytes()), ("i-0b_pid_2", b"")):
        (tmp_path / process).mkdir()
        (tmp_path / process / "m_vnc_0.ntff").write_bytes(data)
    with pytest.raises(explorer_db.InputError, match=r"pid_2.m_vnc_0\.ntff is empty"):
        explorer_db.ingest(tmp_path, strict=True)
