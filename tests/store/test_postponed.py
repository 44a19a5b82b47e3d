"""Large Parquet answers before its roll-ups are computed, and has them when they are asked for."""

import shutil
import subprocess
import sys

import duckdb
import pytest

import explorer_db
from explorer_db.store import build

BUSY = "SELECT sum(duration_ns) FROM ActiveTime"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Ten instructions of 30 ns, 20 ns apart, keep an engine busy for 210 ns."""
    monkeypatch.setattr(build, "POSTPONED_FROM_BYTES", 0)
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(tmp_path / "cache"))
    (tmp_path / "run").mkdir()
    duckdb.sql(
        "SELECT 'Tensor' AS engine, 'MATMUL' AS opcode, range * 20 AS start_ts, "
        "30::BIGINT AS duration_ns FROM range(10)"
    ).to_parquet(str(tmp_path / "run/Instruction.parquet"))
    return tmp_path / "run"


def test_rollups_are_computed_when_first_named_and_then_kept(folder, tmp_path):
    with explorer_db.open(folder) as profile:
        assert profile.sql("SELECT sum(duration_ns) FROM Instruction").iat[0, 0] == 300
        assert len(list(tmp_path.glob("cache/*.duckdb"))) == 1
        assert profile.sql(BUSY).iat[0, 0] == 210
    entries = {path: path.stat().st_ino for path in tmp_path.glob("cache/*.duckdb")}
    with explorer_db.open(folder) as profile:
        assert profile.sql("FROM query_table('Sum' || 'mary')").shape[0] == 1
    assert len(entries) == 2
    assert entries == {path: path.stat().st_ino for path in tmp_path.glob("cache/*.duckdb")}


def test_a_partitioned_export_has_them(folder, tmp_path):
    with explorer_db.open(folder) as profile:
        profile.export(tmp_path / "lake", to="parquet", partitioned=True)
    rows = f"'{tmp_path}/lake/ActiveTime/*/*.parquet'"
    assert duckdb.sql(BUSY.replace("ActiveTime", rows)).fetchall() == [(210,)]


def test_parquet_in_place_needs_no_heavy_library(folder):
    script = """
import sys
from explorer_db.cli import main
main(["sql", sys.argv[1], "SELECT count(*) AS n FROM Instruction", "--format", "csv"])
print(*{"numpy", "pandas", "pyarrow"} & sys.modules.keys())
"""
    output = subprocess.check_output([sys.executable, "-c", script, folder], text=True)
    assert output.split() == ["n", "10"]


@pytest.mark.parametrize("kept", ["run", "other"])
def test_one_of_two_captures_gets_them(folder, kept):
    other = shutil.copytree(folder, folder.with_name("other"))
    with explorer_db.open([folder, other], trace=f"{kept}/*") as profile:
        assert profile.sql(BUSY).iat[0, 0] == 210
