"""Batches the inserts of many small traces, since a statement costs more than their rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

import duckdb

from explorer_db.ingestion.inserter import Inserter
from explorer_db.ingestion.loaded_trace import SPANS
from explorer_db.readers.base import Batch, Item

if TYPE_CHECKING:
    import pyarrow as pa

MAX_BUFFERED_BYTES = 24 << 20

Rows = list[tuple[str, "pa.Table"]]


def batchable(items: Iterable[Item]) -> Rows | None:
    """Return the batches by table, if storing them cannot fail for anything that they hold."""
    found: Rows = []
    for item in items:
        if isinstance(item, Batch) and len(item.rows):
            from explorer_db.readers.common.typed_rows import cast_batch

            if item.table == SPANS or item.shared is not None:
                return None
            if (rows := cast_batch(item)) is None:
                return None
            found.append((item.table, rows))
    return found


class Batcher:
    """Buffers rows in order. `keep` gives the condition on a table's rows, by their columns."""

    def __init__(
        self,
        writer: duckdb.DuckDBPyConnection,
        keep: Callable[[str, Collection[str]], str | None],
    ) -> None:
        self._writer = writer
        self._keep = keep
        self._buffered: dict[str, list[tuple[int, pa.Table]]] = defaultdict(list)
        self._size = 0

    def add(self, trace_id: int, batches: Rows) -> None:
        """Buffer all the rows of a trace."""
        for table, rows in batches:
            self._buffered[table].append((trace_id, rows))
            self._size += rows.get_total_buffer_size()
        if self._size > MAX_BUFFERED_BYTES:
            self.flush()

    def flush(self) -> None:
        """Insert and commit the buffered rows."""
        if not self._buffered:
            return
        import numpy as np
        import pyarrow as pa

        from explorer_db.common.arrays import to_arrow

        self._writer.begin()
        while self._buffered:
            table, parts = self._buffered.popitem()
            ids = np.repeat([id for id, _ in parts], [len(rows) for _, rows in parts])
            joined = pa.concat_tables((rows for _, rows in parts), promote_options="default")
            joined = joined.combine_chunks().append_column("trace_id", to_arrow(ids))
            Inserter(self._writer, table, None, partial(self._keep, table)).in_order(joined)
        self._writer.commit()
        self._size = 0
