"""A folder of many recordings, decoded on several threads. One thread says what to expect."""

import os
import shutil
import signal
import threading
import time

import duckdb
import pyarrow as pa
import pytest

import explorer_db
from explorer_db.common import memory
from explorer_db.common.lru import LruCache
from explorer_db.definitions.tables import stored_tables
from explorer_db.ingestion import read_ahead
from explorer_db.readers.base import Batch, Context
from explorer_db.readers.common.json_tables import Converter
from explorer_db.readers.common.typed_rows import cast_batch, rows_from_records
from explorer_db.readers.neuron.neff import model
from explorer_db.readers.neuron.ntff import reader
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload
from tests.readers.loaded import ask
from tests.store.exports import saved

pytestmark = pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Four ranks with a NEFF each; rank 1 is cut off, and rank 2 is there twice."""
    folder = tmp_path_factory.mktemp("job")
    for rank in range(4):
        workload = Workload(tiles=2, seed=rank)
        session, own = Session([workload]), folder / f"rank_{rank}"
        own.mkdir()
        write_ntff(session, own / "a.ntff")
        write_neff(session.models[workload.uuid], own / "model.neff")
    os.truncate(folder / "rank_1/a.ntff", (folder / "rank_1/a.ntff").stat().st_size - 100)
    shutil.copy(folder / "rank_2/a.ntff", folder / "rank_2/b.ntff")
    saved(folder / "export.json", 3, 4)
    return folder


def stored(job, monkeypatch, cores):
    monkeypatch.setattr(memory, "_cores", lambda: cores)
    path = explorer_db.ingest(job, "job", replace=True).path
    with duckdb.connect(path, read_only=True) as file:
        return {table.name: file.sql(f"FROM {table.name}").fetchall() for table in stored_tables()}


@pytest.mark.usefixtures("without_summary")
def test_threads_change_no_row_and_no_id(job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(LruCache, "get", lambda _memo, _key, make, _size: make())
        alone = stored(job, patch, 1)
    assert [row[2] for row in alone["Trace"]] == ["rank_0/a", "rank_2/a", "rank_3/a", "export"]
    refusals = "SELECT code FROM IngestIssue WHERE trace_id IS NULL ORDER BY path"
    assert ask("job", refusals) == [("bad_file",), ("same_recording",)]
    assert stored(job, monkeypatch, 3) == alone
    monkeypatch.setattr(
        read_ahead, "MAX_BUFFERED_BYTES", 1000
    )  # Each reader pauses, and goes on in its turn.
    assert stored(job, monkeypatch, 3) == alone


def test_copies_of_a_neff_are_read_once(job, monkeypatch):
    loaded, load = [], model.load_neff
    monkeypatch.setattr(model, "load_neff", lambda file: loaded.append(file) or load(file))
    monkeypatch.setattr(memory, "_cores", lambda: 1)
    assert explorer_db.ingest([job / "rank_0", job / "rank_3"]).traces == 2
    assert len(loaded) == 1


def test_ctrl_c_stops_every_reader_and_leaves_nothing(job, workspace, monkeypatch):
    together, ended = threading.Barrier(2, timeout=20), []

    def endless(*_):
        try:
            if together.wait() == 0:
                os.kill(os.getpid(), signal.SIGINT)
            while True:
                time.sleep(0.01)
                yield Batch("Instruction", pa.table({}))
        finally:
            ended.append(True)

    monkeypatch.setattr(reader, "decode", endless)
    monkeypatch.setattr(memory, "_cores", lambda: 2)
    with pytest.raises(KeyboardInterrupt):
        explorer_db.ingest([job / "rank_0", job / "rank_3"])
    assert (len(ended), list(workspace.iterdir())) == (2, [])


@pytest.mark.parametrize(
    "record",
    [
        {"ntff_version": 6, "instance_type": "", "vnc_enabled": True, "zero": 2**62, "no": None},
        {"hbm_ddr_bandwidth": 716e9, "neuroncore_clock_freq": float("nan")},
        {"num_physical_cores": 2**64 - 1, "profile_name": 'é "\n'},
    ],
)
def test_few_rows_are_those_of_the_general_converter(tmp_path, record):
    context = Context(duckdb.connect(), tmp_path)

    def values(items):
        [row] = items[0].rows.to_pylist()
        return {name: value for name, value in row.items() if value is not None}, items[1:]

    expected = Converter("file", context, {}).rows("Metadata", [record])
    assert values(rows_from_records("Metadata", [record], "file", context)) == values(expected)


@pytest.mark.parametrize("values", [pa.array([2**63], pa.uint64()), ["1"], [1.5]])
def test_rows_that_might_not_be_stored_are_not_pooled(values):
    assert cast_batch(Batch("Instruction", pa.table({"start_ts": values}))) is None
