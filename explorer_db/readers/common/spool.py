"""Spools rows to disk until a whole file has been read."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.connection import quiet
from explorer_db.readers.base import Context

CHUNK_ROWS = 1 << 16


class Spool:
    """A file of rows, which a query knows as the table `name`. The first rows give it its columns.

    Each query has a cursor of its own, so spools can be used side by side in different threads.
    """

    def __init__(self, context: Context, name: str) -> None:
        self._connection = context.cursor
        self._name = name
        self._path = str(context.scratch / f"{name}.arrows")
        self._schema: pa.Schema | None = None

    def add(self, rows: pa.Table) -> None:
        """Append rows."""
        if self._schema is None:
            self._schema = rows.schema
        # A stream for each table lets it have dictionaries of its own.
        with pa.OSFile(self._path, "ab") as file, pa.ipc.new_stream(file, self._schema) as writer:
            writer.write_table(rows.cast(self._schema))

    def __iter__(self) -> Iterator[pa.Table]:
        """Yield the rows as they came."""
        return (pa.Table.from_batches([rows]) for rows in self._batches())

    def sorted_by(self, keys: str) -> Iterator[pa.Table]:
        """Yield the rows in chunks. Ties stay in the order in which they came."""
        numbered = f"SELECT *, row_number() OVER () AS arrival FROM {self._name}"
        return self.select(f"SELECT * EXCLUDE (arrival) FROM ({numbered}) ORDER BY {keys}, arrival")

    def select(self, query: str, *others: "Spool") -> Iterator[pa.Table]:
        """Yield chunks of the result of a query that reads this spool and the others once each."""
        if self._schema is None:
            return
        with self._connection.cursor() as cursor:
            quiet(cursor)
            for spool in (self, *others):
                spool.register(cursor)
            for rows in CancellableCall(
                cursor, lambda: cursor.sql(query).to_arrow_reader(CHUNK_ROWS)
            ).result():
                yield pa.Table.from_batches([rows])

    def register(self, cursor: duckdb.DuckDBPyConnection) -> None:
        """Let the cursor's next query read the rows, once."""
        cursor.register(
            self._name, pa.RecordBatchReader.from_batches(self._schema, self._batches())
        )

    def _batches(self) -> Iterator[pa.RecordBatch]:
        if self._schema is not None:
            with pa.OSFile(self._path) as file:
                while file.tell() < file.size():
                    yield from pa.ipc.open_stream(file)
