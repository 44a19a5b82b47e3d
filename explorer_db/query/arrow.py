"""Rows as a stream of Arrow batches."""

import tempfile
from collections.abc import Generator, Iterator
from typing import Any

import pyarrow as pa

from explorer_db.common.cancellation import CancellableCall
from explorer_db.errors import QueryError
from explorer_db.query.errors import explain
from explorer_db.query.rows import portable
from explorer_db.query.session import Session
from explorer_db.query.statements import Parameters

_BATCH_ROWS = 122_880  # One of DuckDB's row groups.


def stream(session: Session, sql: str, params: Parameters | None) -> pa.RecordBatchReader:
    """Start the SQL, and return a reader that keeps no other query from running."""
    on_main = session.uses_state(sql)
    items = _schema_then_batches(session, sql, params, spare=not on_main)
    if on_main:
        items = _spooled(items)
    return pa.RecordBatchReader.from_batches(next(items), items)


def _schema_then_batches(
    session: Session, sql: str, params: Parameters | None, spare: bool
) -> Generator[Any]:
    """One generator does both, so that dropping the reader unread still releases the cursor."""
    with session.ad_hoc(sql, params, spare=spare) as rows:
        try:
            relation = rows.bounded().converted(portable)
            with CancellableCall(
                rows.cursor, lambda: relation.to_arrow_reader(_BATCH_ROWS)
            ).result() as reader:
                yield reader.schema
                while (
                    batch := CancellableCall(rows.cursor, lambda: next(reader, None)).result()
                ) is not None:
                    yield batch
        except OSError as error:  # How DuckDB's errors come out of Arrow.
            raise QueryError(explain(str(error), sql)) from None


def _spooled(items: Iterator[Any]) -> Generator[Any]:
    """Drain a stream to disk first, to free the only cursor that sees the TEMP tables."""
    with tempfile.TemporaryFile() as spool:
        schema = next(items)
        with pa.ipc.new_stream(spool, schema) as writer:
            for batch in items:
                writer.write_batch(batch)
        spool.seek(0)
        yield schema
        yield from pa.ipc.open_stream(spool)
