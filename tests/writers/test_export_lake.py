"""Runs read back from a partitioned data set as they were, and arrive whole or not at all."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import explorer_db
from explorer_db.cli import main
from explorer_db.computed.registry import COMPUTED
from explorer_db.definitions.tables import stored_tables
from explorer_db.errors import UsageError
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from explorer_db.writers.export import dataset
from explorer_db.writers.export import hive as lake_writer
from explorer_db.writers.export.hive import partition
from explorer_db.writers.vendor.contents import is_exported
from tests.simulation import exports

ODD = "b c=50%25 測試"
TABLES = [t.name for t in stored_tables() if t.name != "SchemaFields" and is_exported(t)]


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    """`a` has a device trace and a stray file. The other has every layer."""
    folder = tmp_path_factory.mktemp("profiles")
    for name, executions in (("a", 1), (ODD, 2)):
        workload = Workload(executions=executions, tiles=1, steps=1)
        capture = tmp_path_factory.mktemp("capture")
        if name == ODD:
            write_raw([workload], capture)
        else:
            exports.write_device_json(workload, capture / "core.json")
            (capture / "notes.bin").write_bytes(b"\x01\x02 not a profile")
        explorer_db.ingest(capture, name, workspace=folder)
    return {name: folder / f"{name}.duckdb" for name in ("a", ODD)}


@pytest.fixture(scope="module")
def together(profiles, tmp_path_factory):
    return export(list(profiles.values()), tmp_path_factory.mktemp("empty"))


def export(source, path, **options):
    with explorer_db.open(source) as profile:
        profile.export(path, to="parquet", partitioned=True, **options)
    return path


def read(folder, table):
    return f"read_parquet('{folder}/{table}/*/*.parquet', hive_types = {{'profile': VARCHAR}})"


def ask(sql):
    return duckdb.execute(sql).fetchall()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def add(folder, runs, text, *, force=False, during=lambda: None):
    """Add stand-ins for runs to a data set of two tables."""
    folders = {run: partition(run) for run in runs}
    with dataset.Dataset(folder, {"T": {}, "U": {}}, folders, force=force).adding() as new:
        for place in (new / table / run for table in "TU" for run in folders.values()):
            place.mkdir(parents=True)
            (place / text).write_text(text)
        during()


def visible(folder):
    return {name for name in contents(folder) if not name.startswith(".")}


def files(**runs):
    return {f"{table}/profile={run}/{text}" for table in "TU" for run, text in runs.items()}


def test_every_row_comes_back_in_its_own_run(profiles, together):
    with duckdb.connect(profiles[ODD], read_only=True) as stored:
        for table in (table for table in TABLES if table not in ("Trace", *COMPUTED)):
            own = "COLUMNS(lambda c: c NOT SIMILAR TO '.*trace_(id|key)|profile')"
            rows = f"SELECT {own} FROM {read(together, table)} WHERE profile = '{ODD}'"
            found = stored.execute(rows).fetchall()
            expected = stored.execute(f"SELECT {own} FROM {table}").fetchall()
            assert sorted(found, key=repr) == sorted(expected, key=repr), table


def test_keys_name_traces_and_lead_from_executions_to_their_devices(together):
    traces = read(together, "Trace")
    assert ask(f"SELECT name, trace_key FROM {traces} WHERE profile = 'a'") == [("core", "a/core")]
    keys = ask(f"SELECT name, trace_key FROM {traces} WHERE profile <> 'a'")
    assert all(key == f"b c=50%2525 測試/{name}" for name, key in keys)
    for prefix, kind in (("", "system"), ("device_", "device"), ("framework_", "framework")):
        joined = (
            f"{read(together, 'Execution')} e JOIN {traces} t ON e.{prefix}trace_key = t.trace_key"
        )
        assert ask(f"SELECT t.profile, t.kind FROM {joined}") == [(ODD, kind)] * 2


def test_an_issue_of_no_trace_stays_with_its_run(together):
    rows = f"SELECT profile FROM {read(together, 'IngestIssue')} WHERE trace_key IS NULL"
    assert ask(rows) == [("a",)]


def test_runs_added_one_by_one_equal_runs_exported_together(profiles, together, tmp_path):
    lake = tmp_path / "lake"
    for path in reversed(profiles.values()):
        main(["export", str(path), "--to", "parquet", "--partitioned", "--output", str(lake)])
    assert contents(lake) == contents(together)


def test_each_table_has_one_schema_of_plain_types(together):
    plain = {"int32", "int64", "double", "bool", "string"}
    for table in TABLES:
        first, second = map(pq.read_schema, (together / table).glob("*/*.parquet"))
        assert first == second
        assert all(field.nullable for field in first)
        assert not {"profile", "trace_id"} & {*first.names}
        assert {str(getattr(type, "value_type", type)) for type in first.types} <= plain


def test_any_name_comes_back_from_its_folder(tmp_path):
    names = ["a/b", "a%2Fb", "x=1", "a b+c", "007", "NULL", "null", "..", "日本語", "é😀", "it's"]
    names += ["__HIVE_DEFAULT_PARTITION__", "a\\b", "[*?]", "a\nb"]
    for number, name in enumerate(names):
        folder = tmp_path / str(number) / partition(name)
        folder.mkdir(parents=True)
        with (folder / "data.parquet").open("wb") as file:
            pq.write_table(duckdb.sql(f"SELECT {number} AS n").to_arrow_table(), file)
    assert ask(f"SELECT n, profile FROM {read(tmp_path, '*')} ORDER BY n") == [*enumerate(names)]


@pytest.mark.parametrize("plain_file_system", [False, True])
def test_a_run_is_replaced_whole_and_only_by_force(tmp_path, monkeypatch, plain_file_system):
    def no_links(*_):
        raise PermissionError

    lake = tmp_path / "lake"
    if plain_file_system:
        monkeypatch.setattr(dataset, "exchange", lambda *_: False)
        monkeypatch.setattr(os, "link", no_links)
    add(lake, "ab", "old")
    (lake / "README").write_text("mine")
    with pytest.raises(UsageError, match=r"has b already.*--force"):
        add(lake, "bc", "new")
    assert visible(lake) == files(a="old", b="old") | {"README"}
    add(lake, "bc", "new", force=True)
    assert visible(lake) == files(a="old", b="new", c="new") | {"README"}


def test_exports_at_the_same_time_lose_no_run(tmp_path):
    lake = tmp_path / "lake"
    add(lake, "a", "slow", during=lambda: add(lake, "b", "quick"))
    with pytest.raises(UsageError, match="has c already"):
        add(lake, "c", "slow", during=lambda: add(lake, "c", "quick"))
    assert visible(lake) == files(a="slow", b="quick", c="quick")


def test_ctrl_c_between_two_renames_puts_the_data_set_back(tmp_path, monkeypatch):
    def rename(path, target, real=Path.rename):
        if path.name == "new":
            raise KeyboardInterrupt
        return real(path, target)

    lake = tmp_path / "lake"
    add(lake, "a", "old")
    monkeypatch.setattr(dataset, "exchange", lambda *_: False)
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(KeyboardInterrupt):
        add(lake, "ab", "new", force=True)
    assert visible(lake) == files(a="old")


def test_the_next_export_recovers_from_a_crash_between_two_renames(tmp_path):
    lake = tmp_path / "lake"
    add(lake, "a", "old")
    lake.rename(tmp_path / ".lake.explorer-db/previous")
    add(lake, "b", "new")
    assert visible(lake) == files(a="old", b="new")


def test_a_killed_export_changes_nothing_and_is_cleared_away(profiles, together, tmp_path):
    lake = shutil.copytree(together, tmp_path / "lake")
    script = """
import os, sys, explorer_db
os.link = lambda *_: os.kill(os.getpid(), 9)
explorer_db.open(sys.argv[1]).export(sys.argv[2], to="parquet", partitioned=True, force=True)
"""
    killed = subprocess.run([sys.executable, "-c", script, profiles["a"], lake], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert contents(lake) == contents(together)
    export(profiles["a"], lake, force=True)
    assert not list((tmp_path / ".lake.explorer-db").rglob("*.parquet"))


def test_other_folders_files_and_schemas_are_left_alone(together, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for output in (tmp_path, tmp_path / "notes"):
        with pytest.raises(UsageError, match="not a partitioned export"):
            add(output, "a", "new", force=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
    before = contents(together)
    with pytest.raises(UsageError, match="other columns"):
        add(together, "c", "new", force=True)
    assert contents(together) == before


def test_the_current_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="current folder"):
        add(Path(), "a", "new")


def test_only_whole_runs_as_parquet_can_be_partitioned(profiles, tmp_path):
    with explorer_db.open(profiles["a"], trace="core") as profile:
        with pytest.raises(UsageError, match="whole runs"):
            profile.export(tmp_path, to="parquet", partitioned=True)
        with pytest.raises(UsageError, match="Only parquet"):
            profile.export(tmp_path, to="json", partitioned=True)


def test_a_data_set_that_lacks_a_newer_column_is_added_to_in_its_own_schema(
    profiles, tmp_path, monkeypatch
):
    def earlier(table):
        return {name: type for name, type in schema(table).items() if name != "opcode"}

    schema = lake_writer._schema
    with monkeypatch.context() as patch:
        patch.setattr(lake_writer, "_schema", earlier)
        export(profiles["a"], tmp_path / "lake")
    export(profiles[ODD], tmp_path / "lake")
    first, second = (pq.read_schema(path) for path in tmp_path.glob("lake/Instruction/*/*"))
    assert first == second
    added = tmp_path / "lake/Instruction" / partition(ODD) / "data.parquet"
    with explorer_db.open(profiles[ODD]) as profile:
        expected = sorted(profile.sql("SELECT opcode FROM Instruction").opcode)
    extras = pq.ParquetFile(added).read()["extra_attributes_json"].to_pylist()
    assert sorted(json.loads(text)["opcode"] for text in extras) == expected
