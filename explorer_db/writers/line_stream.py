"""Streams a relation as lines of delimited text, in blocks."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import duckdb

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.escape import printable
from explorer_db.common.sql import literal
from explorer_db.io.temporary import staging
from explorer_db.query.rows import Rows
from explorer_db.store.paths import cache_folder

_BLOCK_BYTES = 1 << 20
_BATCH_ROWS = 8192
_DESCRIPTORS = Path("/dev/fd")


def line_blocks(
    rows: Rows, relation: duckdb.DuckDBPyRelation, separator: str, quote: str
) -> Generator[str]:
    """Yield blocks of whole lines. DuckDB can write them only to something that has a path."""
    if rows.max_rows is not None:
        yield from _fetched_blocks(rows, relation, separator, quote)
        return

    def write(path: str) -> None:
        relation.write_csv(
            path, sep=separator, quotechar=quote, escapechar=quote, header=False, use_tmp_file=False
        )

    open_stream = _through_pipe if _DESCRIPTORS.is_dir() else _through_file
    with open_stream(rows.cursor, write) as stream:
        while block := stream.read(_BLOCK_BYTES):
            yield printable((block + stream.readline()).decode(errors="replace"))


def _fetched_blocks(
    rows: Rows, relation: duckdb.DuckDBPyRelation, separator: str, quote: str
) -> Generator[str]:
    """Yield the same lines where DuckDB may not write, quoting as its CSV writer does."""
    cells = [f"#{at}::VARCHAR" for at in range(1, len(relation.columns) + 1)]
    if quote:
        special = literal(f'^$|["#\n\r{separator}]')
        cells = [
            f"CASE WHEN regexp_matches({cell}, {special}) "
            f"""THEN '"' || replace({cell}, '"', '""') || '"' ELSE {cell} END"""
            for cell in cells
        ]
    lines = relation.project(f"concat({f', {literal(separator)}, '.join(cells)}, chr(10))")
    with CancellableCall(
        rows.cursor, lambda: lines.to_arrow_reader(_BATCH_ROWS)
    ).result() as reader:

        def fetch() -> list[str]:
            try:
                return next((batch[0].to_pylist() for batch in reader if len(batch)), [])
            except OSError as error:  # How DuckDB's errors come out of Arrow.
                raise duckdb.Error(str(error)) from None

        while block := CancellableCall(rows.cursor, fetch).result():
            yield printable("".join(block))


@contextmanager
def _through_pipe(
    cursor: duckdb.DuckDBPyConnection, write: Callable[[str], None]
) -> Iterator[BinaryIO]:
    """Stream what another thread writes."""
    read_end, write_end = os.pipe()

    def produce() -> None:
        try:
            write(f"{_DESCRIPTORS}/{write_end}")
        finally:
            os.close(write_end)

    job = CancellableCall(cursor, produce)
    try:
        # Closing the pipe frees a writer that is waiting on it, and cancelling one that is not.
        with os.fdopen(read_end, "rb") as pipe:
            yield pipe
    except BaseException:
        job.cancel()
        raise
    job.result()


@contextmanager
def _through_file(
    cursor: duckdb.DuckDBPyConnection, write: Callable[[str], None]
) -> Iterator[BinaryIO]:
    """Write to a temporary file and read it back, where a pipe has no path, as on Windows."""
    with staging(cache_folder()) as folder:
        path = Path(folder, "rows")
        CancellableCall(cursor, lambda: write(str(path))).result()
        with path.open("rb") as stream:
            yield stream
