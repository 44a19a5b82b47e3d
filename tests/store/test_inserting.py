import duckdb
import pyarrow as pa

from explorer_db.store import inserting
from explorer_db.store.loaded import ALIAS


def test_a_long_stream_is_stored_whole_by_several_statements(monkeypatch):
    monkeypatch.setattr(inserting, "_STATEMENT_ROWS", 25)
    batches = (pa.table({"n": range(at, at + 10)}) for at in range(0, 100, 10))
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH ':memory:' AS {ALIAS}")
        connection.execute(f"CREATE TABLE {ALIAS}.numbers (n BIGINT, trace_id INTEGER)")
        inserter = inserting.Inserter(connection, "numbers", 1, lambda _: None)
        assert inserter.in_any_order(batches) == 100
        stored = connection.execute(f"SELECT list(n ORDER BY n) FROM {ALIAS}.numbers").fetchall()
    assert stored == [(list(range(100)),)]
