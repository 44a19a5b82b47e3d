"""Joins and text on whole columns. An index of -1 means that there is no such row."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from explorer_db.common.arrays import texts, to_arrow
from explorer_db.readers.neuron.programs import Integers

Flags = NDArray[np.bool_]


def gather(values: Any, rows: Integers) -> Any:
    """Take rows of a column or a table, with NULL for -1."""
    return values.take(to_arrow(rows, rows >= 0))


def pick(values: Integers, rows: Integers, absent: int = -1) -> Integers:
    """Take elements of an array, with `absent` for -1."""
    return np.append(values, absent)[rows]


def find(keys: Integers, wanted: Integers) -> Integers:
    """Return where each wanted value is among the keys; -1 unless it is there exactly once."""
    distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
    place = np.searchsorted(distinct, wanted)
    found = (pick(distinct, place) == wanted) & (pick(counts, place) == 1)
    return np.where(found, pick(first, place), -1)


def spread(counts: Integers) -> tuple[Integers, Integers]:
    """Number the items of groups of these sizes: each one's group, and its place within it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


def numbers(values: Sequence[int | None]) -> pa.Array:
    """Make a column of a few integers."""
    known = np.array([value is not None for value in values], dtype=bool)
    return to_arrow(np.array([value or 0 for value in values], dtype=np.int64), known)


def from_rows(rows: Sequence[Mapping[str, Any]], **types: type) -> pa.Table:
    """Make a table of a few rows. Each column is `str` or `int`; a key left out is NULL."""
    return pa.table(
        {
            name: (texts if kind is str else numbers)([row.get(name) for row in rows])
            for name, kind in types.items()
        }
    )


@lru_cache(maxsize=64)
def text(value: str) -> pa.Scalar:
    """Make a scalar without importing pandas."""
    return texts([value])[0]


def joined(*parts: str | pa.Array) -> pa.Array:
    """Join text and numbers row by row. A NULL part makes the row NULL."""
    pieces = [text(part) if isinstance(part, str) else part.cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*pieces, text(""))


def decoded(column: pa.Array) -> pa.Array:
    """Turn bytes into text, with a replacement character for what is not UTF-8."""
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return texts(value.decode(errors="replace") for value in column.to_pylist())


def bracketed(items: Sequence[object]) -> str:
    """Write a list as the tables hold it: `[a, b]`."""
    return f"[{', '.join(map(str, items))}]"
