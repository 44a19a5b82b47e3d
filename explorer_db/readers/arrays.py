"""Moves columns between numpy and Arrow without copying.

`pyarrow.array` and `to_numpy` do the same, but they import pandas, which takes longer than a small
ingest does.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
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


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[np.int64]:
    """Return a column of integers that has no NULL, read-only."""
    column = column.cast(pa.int64())
    if isinstance(column, pa.ChunkedArray):
        column = pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, pa.int64())
    if column.null_count:
        raise ValueError("The column has NULLs.")
    if not len(column):
        return np.empty(0, np.int64)
    return np.frombuffer(column.buffers()[1], np.int64, len(column), column.offset * 8)


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
