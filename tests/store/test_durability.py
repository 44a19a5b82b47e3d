"""Kills, full disks, damage and files from strangers, as the command line meets them."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import pytest

import explorer_db
from explorer_db.cli import main
from explorer_db.io import temporary
from explorer_db.store import parts, paths
from tests.tiny import write_tiny

pytestmark = pytest.mark.usefixtures("without_summary")

TOTAL = ["SELECT sum(duration_ns) AS n, max(opcode) AS o FROM Instruction", "--format", "csv"]
ANSWER = "n,o\n350,MATMUL\n"
LEFT = ".explorer-db-tmp-*"
SIGNALLED_AT_RENAME = """
import os, pathlib, sys
from explorer_db.cli import main

replace = pathlib.Path.replace
pathlib.Path.replace = lambda draft, target: (
    replace(draft, target) if target.suffix == ".arrow" else os.kill(os.getpid(), int(sys.argv[1]))
)
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    return explorer_db.ingest(write_tiny(folder / "run.json"), workspace=folder).path


@pytest.fixture
def stored(original, workspace):
    return Path(shutil.copyfile(original, workspace / "run.duckdb"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def zero_a_block(path, table):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{path}' AS p (READ_ONLY)")
        blocks = f"SELECT block_id FROM pragma_storage_info('p.{table}') WHERE block_id >= 0"
        found = connection.execute(blocks).fetchall()
    path.chmod(0o644)
    with path.open("rb+") as stream:
        for (block,) in found:  # Three headers of 4 KiB come before the blocks of 16 KiB.
            stream.seek(3 * 4096 + block * 16384)
            stream.write(bytes(16384))


def replace_with_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


DAMAGES = {
    "empty": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "traces": lambda path: zero_a_block(path, "Trace"),
    "rows": lambda path: zero_a_block(path, "Instruction"),
    "folder": replace_with_folder,
}


@pytest.mark.parametrize(
    ("command", "number"),
    [
        (["sql", "run", *TOTAL], signal.SIGKILL),
        (["sql", "run", *TOTAL], signal.SIGTERM),
        (["export", "run", "--to", "json", "--force"], signal.SIGKILL),
    ],
)
def test_a_stopped_write_keeps_the_old_file_and_is_cleared_away(
    stored, cache, tmp_path, command, number
):
    output = tmp_path / "result"
    output.write_text("old")
    command = [*command, "--output", str(output)]
    script = [sys.executable, "-c", SIGNALLED_AT_RENAME, str(int(number)), *command]
    done = subprocess.run(script, capture_output=True, text=True, check=False)
    is_killed = number == signal.SIGKILL
    assert done.returncode == (-9 if is_killed else 143)
    assert is_killed or done.stderr.endswith("Cancelled.\n")
    assert output.read_text() == "old"
    left = [*tmp_path.glob(LEFT), *cache.glob(LEFT)]
    assert len(left) == (2 if is_killed else 0)
    assert main(command) == 0
    assert not any(path.exists() for path in left)


def test_a_sweep_spares_the_living_and_a_folder_just_made(tmp_path):
    new, old = (tmp_path / LEFT.replace("*", name) for name in ("new", "old"))
    new.mkdir()
    old.mkdir()
    os.utime(old, (0, 0))
    with temporary.staging(tmp_path) as living:
        os.utime(living.parent, (0, 0))
        temporary.sweep(tmp_path)
        assert (living.is_dir(), new.exists(), old.exists()) == (True, True, False)


def test_another_machines_folder_is_left_for_a_week(tmp_path):
    place = tmp_path / LEFT.replace("*", "far")
    (place / "work").mkdir(parents=True)
    (place / "lock").touch()
    (place / "locked-elsewhere").touch()
    for days, is_kept in [(6, True), (8, False)]:
        os.utime(place, (0, time.time() - days * 24 * 3600))
        temporary.sweep(tmp_path)
        assert place.exists() == is_kept


def test_a_removal_cut_short_does_not_block_the_name(workspace, monkeypatch):
    folder = workspace / "job.parts"
    with parts.locked(folder):
        (folder / "log").touch()
    monkeypatch.setattr(shutil, "rmtree", lambda *_, **__: None)
    explorer_db.remove("job")
    monkeypatch.undo()
    temporary.sweep(workspace)
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "run", "FROM range(100000)", "--format", "csv"],
        ["export", "run", "--to", "json", "--force"],
    ],
)
def test_a_full_disk_keeps_the_old_output(stored, tmp_path, command):
    output = tmp_path / "result"
    output.write_text("old")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "explorer_db", *command, "--output", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert "File too large" in done.stderr
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, "old")]


def test_the_demo_says_which_disk_is_full(cache):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "explorer_db", "demo"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert f"{cache}: the disk is full" in done.stderr
    assert not list(cache.iterdir())


def test_a_profile_answers_with_nowhere_to_write(stored, cache, monkeypatch, capsys):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "mkdtemp", full)
    assert (main(["sql", "run", *TOTAL]), capsys.readouterr().out) == (0, ANSWER)


def test_a_cache_that_cannot_be_made_gives_way_to_the_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert paths.cache_folder().parent.match(f"{tmp_path}/{LEFT}")


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_profile_is_named_and_can_be_removed(stored, capsys, damage):
    DAMAGES[damage](stored)
    for command in (["sql", "run", *TOTAL], ["report", "run"]):
        assert main(command) == 2
        said = capsys.readouterr()
        assert (said.out, "warning" in said.err) == ("", False)
        assert said.err.splitlines()[-1].startswith(f"error: {stored}")
    assert main(["profiles"]) == 0
    if damage != "folder":  # What a folder holds is not ours to delete.
        assert (main(["remove", "run"]), stored.exists()) == (0, False)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_of_the_cache_is_made_again(cache, tmp_path, capsys, damage):
    command = ["sql", str(write_tiny(tmp_path / "run.json")), *TOTAL]
    assert main(command) == 0
    [entry] = cache.glob("*.duckdb")
    entry.chmod(0o644)
    DAMAGES[damage](entry)
    capsys.readouterr()
    if main(command):
        assert "Try again" in capsys.readouterr().err
        assert main(command) == 0
    assert capsys.readouterr().out == ANSWER


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE Instruction; CREATE VIEW instruction AS SELECT error('ran') AS trace_id",
        "DROP TABLE Trace; CREATE TABLE Trace (name TEXT, kind TEXT, trace_id AS (error(name)))",
        "DROP TABLE explorer_db_file.info; "
        "CREATE VIEW explorer_db_file.info AS SELECT error('ran') AS format_version",
    ],
)
def test_sql_stored_in_a_file_is_not_run(stored, change):
    with duckdb.connect(stored) as connection:
        connection.execute(change)
    with pytest.raises(explorer_db.StoreError, match="computed by SQL, which will not be run"):
        explorer_db.open(stored)
