"""Moves columns between numpy and Arrow without copying.

`pyarrow.array` and `to_numpy` do the same, but they import pandas, which takes longer than a small
ingest does.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def to_arrow(values: NDArray[Any], known: NDArray[np.bool_] | None = None) -> pa.Array:
    """Wrap numbers or flags. Where `known` is false the value is NULL."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if known is None else _bits(known)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def texts(values: Iterable[str | None]) -> pa.Array:
    """Make a column of a few strings."""
    values = list(values)
    encoded = [(value or "").encode(errors="replace") for value in values]
    bounds = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    known = np.array([value is not None for value in values], dtype=bool)
    buffers = [_bits(known), pa.py_buffer(bounds), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def to_numpy(column: pa.Array | pa.ChunkedArray, missing: int | None = None) -> NDArray[np.int64]:
    """Return a column of integers, read-only. A NULL is an error unless `missing` stands for it."""
    column = column.cast(pa.int64())
    if isinstance(column, pa.ChunkedArray):
        column = pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, pa.int64())
    if column.null_count:
        if missing is None:
            raise ValueError("The column has NULLs.")
        column = pc.coalesce(column, to_arrow(np.full(len(column), missing)))
    if not len(column):
        return np.empty(0, np.int64)
    return np.frombuffer(column.buffers()[1], np.int64, len(column), column.offset * 8)


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def flags(column: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """Return a column of booleans, with NULL as false."""
    return to_numpy(column, missing=0).astype(bool)


def coded(codes: NDArray[Any], names: Sequence[str | None]) -> pa.Array:
    """Make a column of text from indexes into a few names, without copying the text."""
    known = np.array([name is not None for name in names], dtype=bool)
    indexes = to_arrow(codes.astype(np.int32), None if known.all() else known[codes])
    return pa.DictionaryArray.from_arrays(indexes, texts(name or "" for name in names), safe=False)


def gathered(table: pa.Table, rows: NDArray[np.int64]) -> dict[str, pa.Array]:
    """Return the columns that have any value, at these rows. A negative row gives NULL.

    Text that would repeat is given as a dictionary, which DuckDB takes without copying.
    """
    indexes = to_arrow(rows.astype(np.int32), None if rows.min(initial=0) >= 0 else rows >= 0)
    columns = {}
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        if chunks.null_count == len(chunks):
            continue
        column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        if column.type == pa.string() and len(column) < len(rows):
            columns[name] = pa.DictionaryArray.from_arrays(indexes, column, safe=False)
        else:
            columns[name] = column.take(indexes)
    return columns


def table_of(columns: Mapping[str, NDArray[Any] | pa.Array | pa.ChunkedArray]) -> pa.Table:
    """Make a table of numpy and Arrow columns."""
    arrays = [to_arrow(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, names=list(columns))
