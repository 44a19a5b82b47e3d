"""Inserts rows into the profile that is being written, within the writer's transaction."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

import duckdb

from explorer_db.common.cancellation import fetch_all
from explorer_db.common.sql import identifier
from explorer_db.definitions.operand_text.row_values import row_values
from explorer_db.definitions.views import select_list
from explorer_db.ingestion.loaded_trace import ALIAS

if TYPE_CHECKING:
    import pyarrow as pa

_FEW_BATCHES = 4


class Inserter:
    """Inserts one trace's rows into one table. Each method returns how many there were.

    Without `trace_id`, the rows bring their own.
    `keep` gives the condition on batches that have these columns, if there is one.
    `columns` is SQL for what is stored of them.
    """

    def __init__(
        self,
        writer: duckdb.DuckDBPyConnection,
        table: str,
        trace_id: int | None,
        keep: Callable[[Collection[str]], str | None],
        columns: str = "*",
    ) -> None:
        self._writer = writer
        self._keep = keep
        self._table = table
        self._columns = columns if trace_id is None else f"{columns}, {trace_id} AS trace_id"

    def select(self, query: str) -> int:
        """Insert the rows of a query."""
        columns = self._writer.sql(query).columns if self._table == "Instruction" else ()
        return self._insert(query, columns)

    def in_order(self, rows: pa.Table) -> int:
        """Insert a batch after the rows before it."""
        # A transaction keeps whatever was registered in it until the commit, so register a
        # stream that releases the rows as they are read.
        batches = deque(rows.to_batches())
        consumed = (batches.popleft() for _ in range(len(batches)))
        is_decoded = "static_id" in rows.column_names and not rows["static_id"].null_count
        return self._stream(rows.schema, consumed, is_decoded) if rows.num_rows else 0

    def in_any_order(self, tables: Iterator[pa.Table]) -> int:
        """Insert batches of one schema. If they are many, every thread compresses its share."""
        first = deque(islice(tables, _FEW_BATCHES))
        if len(first) < _FEW_BATCHES:
            return sum(map(self.in_order, first))
        failures: list[BaseException] = []

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                for rows in chain((first.popleft() for _ in range(len(first))), tables):
                    yield from rows.to_batches()
            except Exception as error:  # DuckDB would turn it into an error of its own.
                failures.append(error)

        self._writer.execute("SET SESSION preserve_insertion_order = false")
        try:
            count = self._stream(first[0].schema, batches())
        finally:
            with suppress(duckdb.TransactionException):  # The insert's own error says more.
                self._writer.execute("RESET SESSION preserve_insertion_order")
        if failures:
            raise failures[0]
        return count

    def _stream(
        self, schema: pa.Schema, batches: Iterator[pa.RecordBatch], is_decoded: bool = False
    ) -> int:
        import pyarrow as pa

        self._writer.register("_batch", pa.RecordBatchReader.from_batches(schema, batches))
        query = f"FROM _batch WHERE {self._keep(schema.names) or 'true'}"
        return self._insert(query, () if is_decoded else schema.names)

    def _insert(self, query: str, text_columns: Collection[str]) -> int:
        """`text_columns` are those of rows whose instructions, if any, are only text."""
        if text_columns and self._table == "Instruction":
            given = {name: identifier(name) for name in text_columns}
            query = f"SELECT {select_list(given | row_values(given))} FROM ({query})"
        insert = f"INSERT INTO {ALIAS}.{self._table} BY NAME SELECT {self._columns} FROM ({query})"
        [(count,)] = fetch_all(self._writer, insert)
        return int(count)
