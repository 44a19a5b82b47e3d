"""Profiles that the first release stored open whole. The archive must never be made again.

It holds two synthetic profiles of the same captures: `single.duckdb`, and `split.parts` from a
cluster. The captures are the demo's, with its planted spill, and that of tests/tiny.py.
"""

import hashlib
import tarfile
from pathlib import Path

import duckdb
import pytest

import explorer_db
from explorer_db.computed.registry import COMPUTED

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")
SHA256 = "478cd0b88ff5c2a72dd90d6316ad92ed9c0d3c1d95a8e6b2ddc48617d306309f"
ROW_DIGEST = "SELECT count(*), sum(hash(({columns})::VARCHAR)) FROM {table}"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    assert hashlib.sha256(ARCHIVE.read_bytes()).hexdigest() == SHA256
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def as_stored(path):
    """Return each table's columns, and a digest of its rows, by DuckDB alone."""
    with duckdb.connect(path, read_only=True) as file:
        tables = file.sql(
            """SELECT table_name, list('"' || column_name || '"') FROM duckdb_columns()
            JOIN duckdb_tables() USING (table_oid, table_name, schema_name)
            WHERE schema_name = 'main' GROUP BY ALL"""
        ).fetchall()
        asked = (ROW_DIGEST.format(table=t, columns=", ".join(c)) for t, c in tables)
        pairs = zip(tables, asked, strict=True)
        return {table: (sql, list(file.sql(sql).fetchall()[0])) for (table, _), sql in pairs}


def test_both_are_listed_without_a_problem(stored):
    listed = explorer_db.profiles(workspace=stored)
    assert [(each.name, each.problem) for each in listed] == [("single", None), ("split", None)]


def test_every_row_of_the_file_is_there(stored):
    expected = as_stored(stored / "single.duckdb")
    assert sum(count > 0 for _, (count, _) in expected.values()) > 20
    del expected["SchemaFields"]  # It describes the tables as this release shows them.
    with explorer_db.open("single", workspace=stored) as profile:
        for table, (sql, digest) in expected.items():
            if digest[0] or table not in COMPUTED:  # An empty one may now be computed.
                assert profile.page_sql(sql).rows == [digest], table


def test_every_row_of_the_parts_is_there(stored):
    parts = [as_stored(path) for path in (stored / "split.parts").glob("*.duckdb")]
    assert len(parts) > 1
    with explorer_db.open("split", workspace=stored) as profile:
        counts = profile.tables().set_index("name").rows
    for table in parts[0].keys() - {"IngestIssue", "SchemaFields"}:  # These are not the parts' own.
        if (count := sum(part[table][1][0] for part in parts)) or table not in COMPUTED:
            assert counts[table] == count, table


@pytest.mark.parametrize("name", ["single", "split"])
def test_the_answers_still_hold(stored, name):
    with explorer_db.open(name, workspace=stored) as profile:
        engines = profile.run("engines").query("trace.str.contains('tiny')")
        assert engines.set_index("engine").active_ns["Tensor"] == 300
        tensors = profile.run("tensors")
        assert (tensors.type == "SPILL").sum() == 1


def test_operands_are_read_from_the_stored_text(stored):
    sql = """SELECT DISTINCT NOT is_runtime AND tensor_elements
            = partition_dimension * free_dimension * (partition_end - partition_start + 1)
        FROM Instruction JOIN InstructionAccess USING (trace_id, static_id)
        WHERE opcode = 'MATMUL' AND operand = 'dst' AND compiler_pc IS NOT NULL"""
    with explorer_db.open("single", workspace=stored) as profile:
        assert profile.page_sql(sql).rows == [[True]]
