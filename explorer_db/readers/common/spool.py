"""Spools rows to disk until a whole file has been read."""

from collections.abc import Iterator

import pyarrow as pa

from explorer_db.common.cancellation import CancellableCall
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
        with pa.OSFile(self._path, "ab") as file:
            if self._schema is None:
                self._schema = rows.schema
                file.write(rows.schema.serialize())
            for batch in rows.cast(self._schema).to_batches():
                file.write(batch.serialize())

    def __iter__(self) -> Iterator[pa.Table]:
        """Yield the rows as they came."""
        if self._schema is not None:
            yield from (pa.Table.from_batches([rows]) for rows in self._stream())

    def sorted_by(self, keys: str) -> Iterator[pa.Table]:
        """Yield the rows in chunks. Ties stay in the order in which they came."""
        numbered = f"SELECT *, row_number() OVER () AS arrival FROM {self._name}"
        return self.select(f"SELECT * EXCLUDE (arrival) FROM ({numbered}) ORDER BY {keys}, arrival")

    def select(self, query: str, *others: "Spool") -> Iterator[pa.Table]:
        """Yield chunks of the result of a query that reads this spool and the others once each."""
        if self._schema is None:
            return
        with self._connection.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            for spool in (self, *others):
                cursor.register(spool._name, spool._stream())
            for rows in CancellableCall(
                cursor, lambda: cursor.sql(query).to_arrow_reader(CHUNK_ROWS)
            ).result():
                yield pa.Table.from_batches([rows])

    def _stream(self) -> pa.RecordBatchReader:
        return pa.ipc.open_stream(pa.OSFile(self._path))
