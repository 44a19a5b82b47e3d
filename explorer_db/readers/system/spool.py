"""Rows that are set aside until a whole file has been read."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from explorer_db.cancelling import Job

CHUNK_ROWS = 1 << 16


class Spool:
    """A table in the reader's own schema, which spills. The first rows give it its columns."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, table: str) -> None:
        self.exists = False
        self._cursor = cursor
        self._table = table

    def add(self, rows: pa.Table) -> None:
        """Take more rows."""
        if len(rows) or not self.exists:
            verb = "INSERT INTO {}" if self.exists else "CREATE TABLE {} AS"
            self._cursor.register("spooled", rows)
            self._cursor.execute(f"{verb.format(self._table)} FROM spooled")
            self._cursor.unregister("spooled")
            self.exists = True

    def sorted_by(self, keys: str) -> Iterator[pa.Table]:
        """Yield the rows in chunks. Ties stay in the order in which they came."""
        return self.select(f"FROM {self._table} ORDER BY {keys}, rowid")

    def select(self, query: str) -> Iterator[pa.Table]:
        """Yield the result of a query that reads the table, in chunks."""
        if not self.exists:
            return
        # A stream ends when its cursor is used again, as it may be between two chunks.
        [(schema,)] = self._cursor.execute("SELECT current_schema()").fetchall()
        with self._cursor.cursor() as cursor:
            cursor.execute(f"SET enable_progress_bar = false; USE {schema}")
            for rows in Job(cursor, lambda: cursor.sql(query).to_arrow_reader(CHUNK_ROWS)).result():
                yield pa.Table.from_batches([rows])
