"""The tables of a large program wait in a file, and describing it counts as progress."""

import pyarrow as pa
import pytest

from explorer_db.common.lru import LruCache
from explorer_db.io.discovery import list_files
from explorer_db.readers.neuron.neff.model import load_neff
from explorer_db.readers.neuron.ntff import spooled_table
from explorer_db.readers.neuron.ntff.container import Container
from explorer_db.readers.neuron.ntff.cores import physical_cores
from explorer_db.readers.neuron.ntff.slots import Slots
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload

SESSION = Session([Workload(tiles=2, steps=2), Workload(tiles=3, steps=1)])


@pytest.fixture
def load(tmp_path):
    write_ntff(SESSION, tmp_path / "z.ntff")
    for model in SESSION.models.values():
        write_neff(model, tmp_path / f"{model.number}.neff")
    *models, trace = sorted(list_files([tmp_path]), key=lambda file: file.name)

    def load(on_read=None):
        trace.on_read = on_read
        container, neffs = Container(trace, tmp_path), dict(enumerate(map(load_neff, models)))
        return Slots(container, physical_cores(container.root, "")[0], neffs, LruCache(), tmp_path)

    return load


def test_tables_are_the_same_from_a_file(load, monkeypatch):
    resident = load()
    monkeypatch.setattr(spooled_table, "MAX_RESIDENT_BYTES", 0)
    spooled = load()
    assert len(spooled.columns) == sum(len(model.program) for model in SESSION.models.values())
    assert spooled.columns.equals(resident.columns)
    for model, part in spooled.parts.items():
        assert part.tables == resident.parts[model].tables
        assert part.transfers.equals(resident.parts[model].transfers)


def test_a_spooled_table_takes_no_memory_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(spooled_table, "MAX_RESIDENT_BYTES", 0)
    spooled = spooled_table.SpooledTable(pa.table({"n": range(1_000_000)}), tmp_path)
    before = pa.total_allocated_bytes()
    table = spooled.read()
    del spooled
    assert pa.total_allocated_bytes() - before < 1_000_000
    assert table["n"][-1].as_py() == 999_999
    assert not list(tmp_path.iterdir())


def test_the_bytes_of_the_programs_count_as_progress(load):
    counts = []
    slots = load(counts.append)
    assert sum(counts) == 64 * len(slots)


def test_rows_that_are_taken_do_not_refer_to_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(spooled_table, "MAX_RESIDENT_BYTES", 0)
    column = pa.array(["a", None, "b"]).dictionary_encode()
    taken = spooled_table.SpooledTable(pa.table({"c": column}), tmp_path).read()["c"].take([2, 1])
    assert taken.to_pylist() == ["b", None]
    assert taken.chunk(0).dictionary.buffers()[2].address == column.dictionary.buffers()[2].address
