"""The attributes of many events at once, as columns of row, key and value."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from explorer_db.common.arrays import flags, texts, to_arrow, to_numpy

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

DEVICE_TIME = "nc_timestamp_ns"
STOP = "stop_"
"""Goes before the key of a stop's attribute that would hide the start's."""


def integers(column: pa.Array) -> pa.Array:
    """Read text as integers. What is not one gives NULL."""
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        fits = pc.match_substring_regex(column, r"^-?\d{1,18}$")
        return pc.if_else(fits, column, pa.nulls(len(column), pa.string())).cast(pa.int64())


@dataclass(frozen=True)
class Attributes:
    """Entry i gives row `row[i]` the value `values[value[i]]` under `names[key[i]]`."""

    rows: int
    names: list[str]
    values: pa.Array
    row: Integers
    key: Integers
    value: Integers

    @classmethod
    def of(cls, keys: pa.ListArray, values: pa.ListArray) -> "Attributes":
        """Take each row's list of keys and list of values."""
        coded = keys.flatten().dictionary_encode()
        row = np.repeat(np.arange(len(keys)), np.diff(to_numpy(keys.offsets)))
        names, key = coded.dictionary.to_pylist(), to_numpy(coded.indices)
        return cls(len(keys), names, values.flatten(), row, key, np.arange(len(row)))

    def with_columns(self, columns: Mapping[str, pa.Array]) -> "Attributes":
        """Add an entry for each value that is not NULL."""
        added = self
        for name, column in columns.items():
            if column.null_count == len(column):
                continue
            row = np.flatnonzero(flags(column.is_valid()))
            names = added.names if name in added.names else [*added.names, name]
            added = Attributes(
                self.rows,
                names,
                pa.concat_arrays([added.values, column.drop_null().cast(pa.string())]),
                np.append(added.row, row),
                np.append(added.key, np.full(len(row), names.index(name))),
                np.append(added.value, len(added.values) + np.arange(len(row))),
            )
        return added

    def merged(self, span: Integers, is_stop: Flags, spans: int) -> "Attributes":
        """Give each row's entries to its span (-1 for none), in order of span and then of key.

        What a stop only repeats is dropped.
        """
        names = sorted(self.names)
        rank = np.argsort(np.array(sorted(range(len(names)), key=self.names.__getitem__), np.int64))
        row, key, stops = span[self.row], rank[self.key], is_stop[self.row]
        order = _argsort((row * len(names) + key) * 2 + stops)[np.count_nonzero(row < 0) :]
        row, key, value, stops = row[order], key[order], self.value[order], stops[order]
        repeated = np.flatnonzero((key[1:] == key[:-1]) & (row[1:] == row[:-1])) + 1
        own, earlier = (self.values.take(to_arrow(value[at])) for at in (repeated, repeated - 1))
        renamed, kept = np.zeros(len(key), bool), np.ones(len(key), bool)
        renamed[repeated] = kept[repeated] = (
            stops[repeated] & ~stops[repeated - 1] & ~flags(pc.equal(own, earlier))
        )
        if DEVICE_TIME in names:  # Even on a stop without a start, it must not pass for a start's.
            renamed |= stops & (key == names.index(DEVICE_TIME))
        key += renamed * len(names)
        names += [STOP + name for name in names]
        return Attributes(spans, names, self.values, row, key, value)._filter(kept)

    def column(self, name: str) -> pa.Array:
        """Return each row's value under a key."""
        if name not in self.names:
            return pa.nulls(self.rows, self.values.type)
        index = np.full(self.rows, -1)
        entries = self._entries(name)
        index[self.row[entries]] = self.value[entries]
        return self.values.take(to_arrow(index, index >= 0))

    def without(self, stored: Mapping[str, Flags]) -> "Attributes":
        """Drop the entries under each key, on the rows that are flagged for it."""
        kept = np.ones(len(self.key), bool)
        for name, rows in stored.items():
            entries = self._entries(name)
            kept[entries] = ~rows[self.row[entries]]
        return self._filter(kept)

    def as_json(self) -> pa.Array:
        """Return an object for each row, or NULL. The entries must be in order of row.

        One gather lays out the text of all the rows: key, value, key, value, closing brace.
        """
        keys = [f'{json.dumps(name, ensure_ascii=False)}:"' for name in self.names]
        separators = texts([*("{" + key for key in keys), *('",' + key for key in keys), '"}'])
        counts = np.bincount(self.row, minlength=self.rows)
        filled = counts > 0
        bounds = np.append(0, np.cumsum(2 * counts + filled))
        at = 2 * np.arange(len(self.row)) + (np.cumsum(filled) - 1)[self.row]
        parts = np.full(bounds[-1], len(separators) - 1)
        parts[at] = self.key + len(keys) * (at != bounds[self.row])
        parts[at + 1] = self.value + len(separators)
        text = pa.concat_arrays([separators, _escaped(self.values)]).take(to_arrow(parts))
        offsets = np.frombuffer(text.buffers()[1], np.int32)[bounds]
        buffers = [to_arrow(filled).buffers()[1], pa.py_buffer(offsets), text.buffers()[2]]
        return pa.Array.from_buffers(pa.string(), self.rows, buffers)

    def _entries(self, name: str) -> Integers:
        if name not in self.names:
            return np.empty(0, np.int64)
        return np.flatnonzero(self._short_key == self.names.index(name))

    @cached_property
    def _short_key(self) -> NDArray[np.unsignedinteger]:
        """The keys in as few bytes as they need, since each look-up goes through all of them."""
        return self.key.astype(np.min_scalar_type(len(self.names)))

    def _filter(self, kept: Flags) -> "Attributes":
        at = np.flatnonzero(kept)
        return replace(self, row=self.row[at], key=self.key[at], value=self.value[at])


def _argsort(keys: Integers) -> Integers:
    """Return the stable order of small keys. Sorting values is far quicker than sorting indexes."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 62:
        return np.argsort(keys, kind="stable")
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _escaped(values: pa.Array) -> pa.Array:
    """Make values fit to stand between JSON's quotes. Nearly always they are as they stand."""
    data = np.frombuffer(values.buffers()[2] or b"", np.uint8)
    if not ((data < 0x20) | (data == ord('"')) | (data == ord("\\"))).any():
        return values
    for plain in '\\"' + "".join(map(chr, np.unique(data[data < 0x20]))):
        values = pc.replace_substring(values, plain, json.dumps(plain)[1:-1])
    return values
