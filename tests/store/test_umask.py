"""What we write is as private as the umask asks."""

import os
import stat

import pytest

import explorer_db
from explorer_db.cli import main
from explorer_db.store.parts import locked
from tests.tiny import write_tiny

pytestmark = pytest.mark.usefixtures("without_summary", "without_series")


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


@pytest.mark.parametrize(("mask", "mode"), [(0o077, 0o400), (0o027, 0o440), (0o002, 0o444)])
def test_a_profile_has_no_write_bit_and_follows_the_umask(tmp_path, umask, mask, mode):
    umask(mask)
    made = explorer_db.ingest(write_tiny(tmp_path / "tiny.json"))
    assert stat.S_IMODE(made.path.stat().st_mode) == mode


def test_nothing_is_open_to_others_under_umask_077(tmp_path, umask, monkeypatch):
    umask(0o077)
    monkeypatch.chdir(tmp_path)
    for name in ("EXPLORER_DB_CACHE", "EXPLORER_DB_WORKSPACE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    write_tiny(tmp_path / "tiny.json")
    (tmp_path / "old.csv").touch()
    (tmp_path / "old.csv").chmod(0o644)
    for command in (
        "ingest tiny.json",
        "run tiny.json engines -o old.csv",
        "run tiny engines -o rows.parquet",
        "export tiny --to parquet -o tables",
        "export tiny --to json -o out.json",
        "export tiny --to perfetto -o out.pftrace",
        "export tiny --to parquet --partitioned -o lake",
        "export tiny --to parquet --partitioned -o lake --force",
    ):
        assert main(command.split()) == 0
    with locked(tmp_path / "run.parts"):
        assert [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077] == []
