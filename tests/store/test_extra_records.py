"""A file that kept the vendor's newer tables in ExtraRecord shows them as tables."""

import shutil
import tarfile

import duckdb

from tests.compatibility.test_format_1 import ARCHIVE
from tests.readers.loaded import ask


def test_the_rows_move_to_their_tables_and_no_field_is_lost(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extract("single.duckdb", tmp_path, filter="data")
    path = shutil.copyfile(tmp_path / "single.duckdb", tmp_path / "old.duckdb")
    with duckdb.connect(path) as file:
        file.execute("""
            INSERT INTO Trace (trace_id, name, kind) VALUES (90, 'system', 'system');
            INSERT INTO ExtraRecord VALUES
                (90, 'HbmAllocation', '{"start_ts":9007199254740993,"tracking_id":7}'),
                (90, 'HbmAllocation', '{"start_ts":"soon","virtual_address":0,"novel":1}'),
                (90, 'NkiKernelCallSites', '{"parent_framework_ids":["42"]}'),
                (90, 'CompilerFlags', '{"name":"O","default":"1","set":false}'),
                (90, 'novel', '{}')""")
    own = "HbmAllocation JOIN (SELECT trace_id FROM Trace WHERE name = 'system') USING (trace_id)"
    columns = "start_ts, tracking_id, virtual_address, extra_attributes_json"
    assert ask(path, f"SELECT {columns} FROM {own} ORDER BY 1") == [
        (2**53 + 1, 7, None, None),
        (None, None, None, '{"start_ts":"soon","novel":1}'),
    ]
    sites = "SELECT parent_framework_ids FROM NkiKernelCallSites JOIN Trace USING (trace_id)"
    assert ask(path, f"{sites} WHERE name = 'system'") == [(["42"],)]
    assert ask(path, 'SELECT name, "default", "set" FROM CompilerFlags') == [("O", "1", False)]
    kept = "SELECT section FROM ExtraRecord JOIN Trace USING (trace_id) WHERE name = 'system'"
    assert ask(path, kept) == [("novel",)]
