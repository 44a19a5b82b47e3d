"""Puts simulated rows where the writers read them: in DuckDB, under the schema's names."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from explorer_db.common.sql import file_literal, identifier
from explorer_db.definitions.tables import Table, stored_tables
from explorer_db.io.temporary import staging
from explorer_db.readers.base import Batch

_SETTINGS = {"memory_limit": "512MB", "threads": "2"}


@contextmanager
def staged(batches: Iterable[Batch], beside: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection with a view for every table, over scratch files next to the output.

    The system's temporary folder will not do, because it is often held in memory.
    """
    with staging(beside.parent) as scratch:
        files = _spill(batches, scratch)
        with duckdb.connect(config={**_SETTINGS, "temp_directory": str(scratch)}) as connection:
            connection.execute("SET enable_progress_bar = false")
            for table in stored_tables():
                connection.execute(_view(table, files.get(table.name, [])))
            yield connection


def _spill(batches: Iterable[Batch], folder: Path) -> dict[str, list[Path]]:
    """Write one Parquet file for each table and set of columns."""
    files: dict[str, list[Path]] = {}
    writers: dict[tuple[str, pa.Schema], pq.ParquetWriter] = {}
    with ExitStack() as stack:
        for batch in batches:
            key = batch.table, batch.rows.schema
            if key not in writers:
                path = folder / f"{len(writers)}.parquet"
                files.setdefault(batch.table, []).append(path)
                writers[key] = stack.enter_context(pq.ParquetWriter(path, batch.rows.schema))
            writers[key].write_table(batch.rows)
    return files


def _view(table: Table, files: list[Path]) -> str:
    present = {name for path in files for name in pq.read_schema(path).names}
    columns = ", ".join(
        f"{identifier(name) if name in present else 'NULL'}::{type_} AS {identifier(name)}"
        for name, type_ in table.types.items()
    )
    paths = ", ".join(map(file_literal, files))
    source = f"FROM read_parquet([{paths}], union_by_name = true)" if files else "WHERE false"
    return f"CREATE VIEW {identifier(table.name)} AS SELECT {columns} {source}"
