"""Captures, workspaces and outputs in awkward places."""

import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from explorer_db.io.files import InputFile
from tests.readers.neuron.system.folders import saved as saved_system
from tests.readers.neuron.system.folders import span
from tests.store.exports import TOTAL, saved

pytestmark = pytest.mark.usefixtures("without_summary")

ODD = "-a b'c\"d,e\nf*[1] 实验 e\u0301 %s {x}"
NOT_UTF8 = "caf\udce9"


def total(cli, source):
    result = cli("sql", "--format", "csv", "--", source, TOTAL)
    return result.out.split()[-1:], result.err


def parquet(folder, duration):
    folder.mkdir(parents=True)
    with (folder / "Instruction.parquet").open("wb") as file:
        rows = {"opcode": ["MATMUL"], "start_ts": [0], "duration_ns": [duration]}
        pq.write_table(pa.table(rows), file)


def test_every_place_may_have_an_odd_name(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EXPLORER_DB_CACHE", f"{ODD} cache")
    monkeypatch.setenv("EXPLORER_DB_WORKSPACE", f"{ODD} workspace")
    parquet(Path(f"{ODD}?"), 7)
    assert total(cli, f"{ODD}?") == (["7"], "")
    assert cli("ingest", "--name", "it's 实验", "--", f"{ODD}?").code == 0
    assert cli("export", "it's 实验", "--to", "parquet", f"--output={ODD}").code == 0
    assert total(cli, ODD) == (["7"], "")


def test_parquet_is_read_from_folders_that_duckdb_cannot_name(cli, tmp_path):
    for duration, name in ((1, "caf\udce8"), (2, NOT_UTF8), (4, "a\\b [1]")):
        parquet(tmp_path / name, duration)
    assert total(cli, tmp_path)[0] == ["7"]


@pytest.mark.parametrize(
    ("name", "fault"), [("a?", "a question mark"), ("a\\b", "a backslash"), (NOT_UTF8, "UTF-8")]
)
def test_a_folder_that_duckdb_cannot_write_to_is_refused(cli, tmp_path, monkeypatch, name, fault):
    capture = saved(tmp_path / "a.json", 7)
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(tmp_path / name))
    for command in (("--workspace", tmp_path / name, "ingest"), ("tables",)):
        result = cli(*command, capture)
        assert result.code == 2
        assert f"{fault}. Choose another folder" in result.err
    assert list(tmp_path.iterdir()) == [capture]


def test_names_in_other_encodings_are_composed_or_explained(cli, tmp_path):
    assert cli("ingest", saved(tmp_path / "cafe\u0301.json", 7)).code == 0
    assert total(cli, "caf\xe9")[0] == ["7"]

    (tmp_path / NOT_UTF8).mkdir()
    output = ("--output", tmp_path / NOT_UTF8 / "out")
    for command, *rest in (("export", "--to"), ("sql", TOTAL, "--format")):
        assert "not UTF-8" in cli(command, "caf\xe9", *rest, "parquet", *output).err


def test_loops_pipes_and_clutter_in_a_folder_add_nothing(cli, tmp_path):
    run = tmp_path / "run"
    (run / "__MACOSX").mkdir(parents=True)
    saved(run / "a.json", 7)
    for other in (tmp_path / "other.json", run / "._a.json", run / "__MACOSX" / "a.json"):
        saved(other, 100)
    (run / "up").symlink_to("..")
    (run / "knot").symlink_to("knot")
    os.mkfifo(run / "pipe.json")
    rows, warnings = total(cli, run)
    assert rows == ["7"]
    assert warnings == f"warning: {run}/knot cannot be read: Too many levels of symbolic links.\n"

    (run / "gone").symlink_to("nowhere")
    for name, cause in (("knot", "symbolic links"), ("gone", "to nothing"), ("pipe.json", "pipe")):
        assert cause in cli("ingest", run / name).err.replace(name, "")


@pytest.mark.parametrize(
    ("damaged", "cause"), [(slice(4, 150), "damaged Parquet data"), (slice(-99, -8), "of columns")]
)
def test_damaged_parquet_is_blamed_and_the_cache_is_not(cli, tmp_path, damaged, cause):
    parquet(tmp_path / "run", 7)
    data = bytearray((tmp_path / "run/Instruction.parquet").read_bytes())
    data[damaged] = b"\xff" * len(data[damaged])
    (tmp_path / "run/Instruction.parquet").write_bytes(data)
    _, error = total(cli, tmp_path / "run")
    assert error.startswith(f"error: {tmp_path}/run")
    assert cause in error


def test_nothing_is_written_beside_a_capture(cli, tmp_path):
    """So its folder may be read-only. A file that came and went would move the folder's time."""
    saved_system(tmp_path / "run", span("nrt_execute", 0, 9, 1))
    parquet(tmp_path / "run" / "device", 7)
    shutil.make_archive(tmp_path / "run" / "device" / "again", "zip", tmp_path / "run", "ntrace.pb")
    folders = [tmp_path, tmp_path / "run", tmp_path / "run" / "device"]
    for folder in folders:
        os.utime(folder, (0, 0))
    assert total(cli, tmp_path / "run")[0] == ["7"]
    assert [folder.stat().st_mtime for folder in folders] == [0, 0, 0]


def test_a_file_that_grows_while_it_is_read_is_reported_and_read_again(cli, tmp_path, monkeypatch):
    saved_system(tmp_path, span("nrt_execute", 0, 9, 1) + span("nrt_execute", 10, 19, 2))
    events = tmp_path / "ntrace.pb"
    whole = events.read_bytes()
    events.write_bytes(whole[:-5])
    count = ("sql", tmp_path, "SELECT count(end_ts) FROM SystemProfileEvents", "--format", "csv")

    def finish_once_read(file):
        if file.on_read and file.path == events:
            events.write_bytes(whole)

    with monkeypatch.context() as patch:
        patch.setattr(InputFile, "forget_head", finish_once_read)
        early = cli(*count)
    assert early.out.split()[-1] == "1"
    assert "ntrace.pb: The file changed while it was read" in early.err
    late = cli(*count)
    assert (late.out.split()[-1], late.err) == ("2", "")
