"""The first rows of one run of a query, in a form that can be cached or sent to another process."""

import io
import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import duckdb
from duckdb.sqltypes import DuckDBPyType

from explorer_db.common.cancellation import CancellableCall
from explorer_db.errors import QueryError
from explorer_db.query.rows import NESTED, NUMBERS, Rows
from explorer_db.store.paths import spill_folder

_PLAIN = NUMBERS - {"bignum"} | {"boolean"}
_WIDE = ("hugeint", "uhugeint")  # Arrow has no such type, so they travel as text.
_BATCH_ROWS = 2048
_MAX_BYTES_IN_MEMORY = 4_000_000
_MAX_TEXT_BYTES = 128_000_000  # More than a page can hold, in any script.
_MAX_PREFETCH_BYTES = 32_000_000
_PREFETCH_CELLS = 200_000
_MIN_PREFETCH_ROWS = 4_999  # From 5,000 rows on, DuckDB may sort a whole table to give its first.
_MAX_PREFETCH_ROWS = 100_000


@dataclass(frozen=True)
class PageColumn:
    """A column, with its DuckDB type, and its unit if a saved query documents one."""

    name: str
    type: str
    unit: str | None


@dataclass(frozen=True)
class ResultPrefix:
    """`data` is an Arrow stream, or a file of one, whose last column has a hash of each row.

    `kinds` has the id of each column's type, and `max_rows` is how many rows may be returned.
    """

    columns: list[PageColumn]
    kinds: list[str]
    data: bytes | Path
    is_complete: bool
    max_rows: int | None

    def take(self) -> Any:
        """Return the rows as an Arrow table. A file is memory-mapped, and then unlinked."""
        import pyarrow as pa

        if isinstance(self.data, bytes):
            return pa.ipc.open_stream(self.data).read_all()
        try:
            return pa.ipc.open_stream(pa.memory_map(str(self.data))).read_all()
        finally:
            _delete(self.data)

    def records(self, table: Any) -> Iterator[tuple[list[Any], int]]:
        """Yield each row of a slice of that table as plain values, with the length of its text."""
        texts = [at for at, kind in enumerate(self.kinds) if kind not in _PLAIN]
        decoders = [
            (at, int if kind in _WIDE else json.loads)
            for at, kind in enumerate(self.kinds)
            if kind in _WIDE or kind in NESTED
        ]
        for batch in table.to_batches():
            columns = (column.to_pylist() for column in batch.columns[:-1])
            for record in map(list, zip(*columns, strict=True)):
                size = sum(len(record[at] or "") for at in texts)
                for at, decode in decoders:
                    record[at] = record[at] and decode(record[at])
                yield record, size


def fetch_prefix(rows: Rows, before: int, wanted: int) -> ResultPrefix:
    """Fetch `before` rows, then `wanted` more unless their text is too long, and prefetch some."""
    import pyarrow as pa

    kinds = [_kind(kind) for kind in rows.relation.types]
    prefetch = min(max(_PREFETCH_CELLS // len(kinds), _MIN_PREFETCH_ROWS), _MAX_PREFETCH_ROWS)
    limit = max(before + wanted, prefetch)
    positions = ", ".join(f"#{at}" for at in range(1, len(kinds) + 1))
    relation = rows.converted(_plain).limit(limit).project(f"*, hash({positions})")

    def fetch() -> tuple[bytes | Path, bool]:
        with ExitStack() as stack:
            reader = stack.enter_context(relation.to_arrow_reader(_BATCH_ROWS))
            spool = _Spool(stack, rows.spill_bytes)
            spool.write(reader.schema.serialize())
            count = text = 0
            for batch in _batches(reader):
                spool.write(batch.serialize())
                if count >= before:
                    strings = (each for each in batch.columns if each.type == pa.string())
                    text += sum(each.buffers()[2].size for each in strings)
                count += len(batch)
                if text > (_MAX_PREFETCH_BYTES if count >= before + wanted else _MAX_TEXT_BYTES):
                    return spool.result(), False
            return spool.result(), count < limit

    data, is_complete = CancellableCall(rows.cursor, fetch).result()
    pairs = zip(rows.names, rows.relation.types, strict=True)
    columns = [PageColumn(name, str(kind), rows.units.get(name)) for name, kind in pairs]
    return ResultPrefix(columns, kinds, data, is_complete, rows.max_rows)


def _batches(reader: Any) -> Iterator[Any]:
    try:
        yield from reader
    except OSError as error:  # How DuckDB's errors come out of Arrow.
        raise duckdb.Error(str(error)) from None


class _Spool:
    """Bytes in memory or, once they are many, in a file that a failure of the `stack` deletes."""

    def __init__(self, stack: ExitStack, max_bytes: int | None) -> None:
        self._stack, self._max_bytes = stack, max_bytes
        self._memory = io.BytesIO()
        self._stream: BinaryIO = self._memory
        self._path: Path | None = None

    def write(self, data: memoryview) -> None:
        size = self._stream.tell() + len(data)
        try:
            if self._path is None and size > _MAX_BYTES_IN_MEMORY:
                path = spill_folder()
                self._stack.push(lambda failure, *_: _delete(path) if failure else None)
                self._stream = self._stack.enter_context(path.open("wb"))
                self._path = path
                self._stream.write(self._memory.getvalue())
            if self._path and self._max_bytes is not None and size > self._max_bytes:
                raise QueryError(
                    f"The rows up to that page take over {self._max_bytes:,} bytes. "
                    "Narrow the query, or write its whole result to a file."
                )
            self._stream.write(data)
            self._stream.flush()
        except OSError as error:
            raise QueryError(
                f"The rows cannot be kept for paging: {error.strerror}. "
                "Set EXPLORER_DB_CACHE to a folder with room."
            ) from None

    def result(self) -> bytes | Path:
        return self._path or self._memory.getvalue()


def _delete(path: Path) -> None:
    with suppress(OSError):  # Windows keeps an open file, which goes with its temporary folder.
        path.unlink()


def _kind(kind: DuckDBPyType) -> str:
    if kind.id == "decimal":
        return "double" if dict(kind.children)["scale"] else "hugeint"
    return str(kind.id)


def _plain(column: str, kind: DuckDBPyType) -> str:
    if kind.id in NESTED:
        return f"to_json({column})::VARCHAR"
    if _kind(kind) == "double":
        return f"{column}::DOUBLE"
    return column if _kind(kind) in _PLAIN - set(_WIDE) else f"{column}::VARCHAR"
