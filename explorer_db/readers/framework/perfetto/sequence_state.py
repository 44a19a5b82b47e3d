"""The incremental state of a packet sequence: interned strings and last values."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from explorer_db.common.arrays import texts, to_arrow, to_numpy

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def integers(column: pa.Array, missing: int = 0) -> Integers:
    """Return integers by their 64 bits, since ids use all of them."""
    return to_numpy(column.cast(pa.int64(), safe=False), missing)


def items(lists: pa.Array) -> tuple[pa.Array, Integers]:
    """Return the items of all the lists, and the row that each came from."""
    return lists.flatten(), np.repeat(np.arange(len(lists)), integers(lists.value_lengths()))


def join_items(values: pa.Array, rows: Integers, count: int) -> pa.Array:
    """Undo `items` for text, with commas between. A row without any is NULL."""
    sizes = np.bincount(rows, minlength=count)
    offsets = to_arrow(np.append(0, np.cumsum(sizes)).astype(np.int32))
    lists = pa.ListArray.from_arrays(offsets, values, mask=to_arrow(sizes == 0))
    return pc.binary_join(lists, texts([","])[0])


def fields(structs: pa.Array) -> dict[str, pa.Array]:
    """Return the fields of messages, which are NULL where the message is."""
    return dict(zip(structs.type.names, structs.flatten(), strict=True))


class LastValues:
    """Remembers the value last set for each key, from one block of packets to the next."""

    def __init__(self) -> None:
        self._keys: Integers = np.empty(0, np.int64)
        self.values: Integers = np.empty(0, np.int64)

    def at(self, keys: Integers, is_set: Flags, values: NDArray[Any]) -> Integers:
        """Return for each row the value set by it or last before it, or -1."""
        held = len(self._keys)
        keys = np.append(self._keys, keys)
        order = np.argsort(keys, kind="stable")
        values = np.append(self.values, np.where(is_set, values, -1))[order]
        is_first = np.diff(keys[order], prepend=-1) != 0
        counts = np.append(np.ones(held, bool), is_set)[order] | is_first
        values = values[np.maximum.accumulate(np.arange(len(keys)) * counts)]
        is_last = np.roll(is_first, -1)
        self._keys, self.values = keys[order][is_last], values[is_last]
        result = np.empty_like(values)
        result[order] = values
        return result[held:]


class Interned:
    """Interned strings by id. An id is valid for one generation, until its state is cleared."""

    def __init__(self) -> None:
        self.unknown = 0
        self._keys: Integers = np.empty((0, 2), np.int64)
        self._texts = texts([])

    def add(self, entries: pa.Array, generations: Integers) -> None:
        """Take each packet's list of entries."""
        found, rows = items(entries)
        keys = np.column_stack([generations[rows], integers(found.field("iid"))])
        self._keys = np.concatenate([self._keys, keys])
        self._texts = pa.concat_arrays([self._texts, found.field("text")])

    def get(self, iids: pa.Array, generations: Integers) -> pa.Array:
        """Return the texts, and count the unknown ids."""
        if iids.null_count == len(iids):
            return pa.nulls(len(iids), pa.string())
        wanted = _packed(np.column_stack([generations, integers(iids)]))
        found = self._texts.take(pc.index_in(wanted, _packed(self._keys)))
        found = pc.if_else(iids.is_valid(), found, pa.nulls(len(iids), pa.string()))
        self.unknown += found.null_count - iids.null_count
        return found

    def keep(self, generations: Integers) -> None:
        """Drop every other generation."""
        kept = np.isin(self._keys[:, 0], generations)
        self._keys, self._texts = self._keys[kept], self._texts.filter(to_arrow(kept))


def _packed(pairs: Integers) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(16), len(pairs), [None, pa.py_buffer(pairs.ravel())])
