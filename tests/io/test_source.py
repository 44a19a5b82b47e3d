"""An ingest reads through `ByteSource`, so bytes that were never on disk give the same rows."""

import gzip
import io
import os
import pickle
import tarfile
from pathlib import PurePosixPath

import duckdb
import pytest

from explorer_db.common.progress import silent
from explorer_db.definitions.tables import stored_tables
from explorer_db.errors import InputError
from explorer_db.ingestion.plan import make_plan
from explorer_db.ingestion.run import Options
from explorer_db.io.discovery import list_files
from explorer_db.io.files import InputFile
from explorer_db.io.source import ByteSource, FileSource
from explorer_db.store.build import ingest
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests.store.exports import saved

pytestmark = pytest.mark.usefixtures("without_summary")


class MemorySource(ByteSource):
    def __init__(self, data, folder=None):
        self.data, self.folder = data, folder or {}

    def size(self):
        return len(self.data)

    def version(self):
        return (hash(self.data),)

    def read_at(self, offset, size):
        return self.data[offset : offset + size]

    def siblings(self):
        return {name: each for name, each in self.folder.items() if each is not self}


def in_memory(name, data):
    return InputFile(MemorySource(data), f"memory/{name}", PurePosixPath(name))


def packed(path):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.add(path, path.name)
    return buffer.getvalue()


def rows(files, target):
    assert ingest("run", files, target, Options("run", None, silent)) == []
    with duckdb.connect(target, read_only=True) as file:
        return {t.name: file.sql(f"FROM {t.name} ORDER BY ALL").fetchall() for t in stored_tables()}


def test_a_capture_in_memory_gives_the_rows_that_it_gives_from_disk(tmp_path):
    run = write_raw([Workload(tiles=1, steps=1)], tmp_path / "run")
    (run / "a.json.gz").write_bytes(gzip.compress(saved(tmp_path / "a.json", 3, 4).read_bytes()))
    (run / "b.tgz").write_bytes(packed(saved(tmp_path / "b.json", 5)))
    table = "SELECT 'Tensor' AS engine, 'MATMUL' AS opcode, 7 AS start_ts, 9 AS duration_ns"
    duckdb.sql(table).to_parquet(str(run / "Instruction.parquet"))
    expected = rows(list_files([run]), tmp_path / "disk.duckdb")

    files, folders = [], {}
    for file in list_files([run]):
        source = MemorySource(file.path.read_bytes())
        source.folder = folders.setdefault(file.folder, {})
        source.folder[file.relative.name] = source
        files.append(InputFile(source, file.shown, file.relative))
        file.path.unlink()
    assert rows(files, tmp_path / "memory.duckdb") == expected
    formats = {value for row in expected["Trace"] for value in row if isinstance(value, str)}
    assert formats >= {"ntff", "system-profile", "device-json", "parquet"}


def test_a_source_that_changes_while_it_is_read_is_reported(tmp_path):
    file = in_memory("a.json", saved(tmp_path / "a.json", 3).read_bytes())

    def grow(activity, fraction):
        file.source.data += b" " * activity.startswith("Reading")

    with pytest.raises(InputError, match=r"memory/a\.json: The file changed"):
        ingest("run", [file], tmp_path / "run.duckdb", Options("run", None, grow, strict=True))


def test_a_task_is_keyed_by_its_archive_and_survives_pickling(tmp_path):
    first, second = (packed(saved(tmp_path / "a.json", n)) for n in (3, 4))
    tasks = [make_plan([in_memory("a.tgz", d)], tmp_path).tasks[0] for d in (first, first, second)]
    assert tasks[0].cache_key == tasks[1].cache_key != tasks[2].cache_key
    copy = pickle.loads(pickle.dumps(tasks[0]))
    assert (copy.format, copy.cache_key) == (tasks[0].format, tasks[0].cache_key)


def test_a_new_mode_is_no_change_of_content(tmp_path):
    source = FileSource(saved(tmp_path / "a.json", 3))
    before = source.version()
    source.path.chmod(0o444)
    assert not source.has_changed(before)
    os.utime(source.path, ns=(0, 0))
    assert source.has_changed(before)
