"""Gives events their names and stats, from the metadata of their plane."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.codecs.json.brackets import spread
from explorer_db.codecs.protobuf.wire import Wire, WireError
from explorer_db.common.arrays import flags, texts, to_arrow, to_numpy
from explorer_db.readers.common.attributes import Attributes, Integers
from explorer_db.readers.framework.xplane.planes import Plane

MAX_TEXT_BYTES = 512 << 20
"""The most that the stats of one chunk may come to, once references are resolved."""

_OCCURRENCES = "num_occurrences"


class PlaneMetadata:
    """A plane's event and stat metadata. The last of `names` is NULL, for an unknown id."""

    def __init__(self, wire: Wire, plane: Plane) -> None:
        kinds = list(plane.event_metadata(wire))
        shared = [stats for _, _, stats in kinds]
        self.names = texts([*(name for _, name, _ in kinds), None])
        self._kind_ids = _ids([id for id, _, _ in kinds])
        self._stat_ids = _ids(list(plane.stat_names))
        self._stat_names = texts(plane.stat_names.values())
        self._keys = list(dict.fromkeys([*plane.stat_names.values(), "display_name", _OCCURRENCES]))
        key_of = {name: index for index, name in enumerate(self._keys)}
        self._key_of_stat = np.array([*(key_of[name] for name in plane.stat_names.values()), -1])
        self._shared_keys = np.array([key_of[k] for stats in shared for k in stats], np.int64)
        self._shared_values = texts(value for stats in shared for value in stats.values())
        self._shared_bounds = np.cumsum([0, *map(len, shared), 0])

    def kinds(self, events: pa.StructArray) -> Integers:
        """Return each event's index into `names`."""
        found = pc.index_in(events.field("metadata_id"), self._kind_ids)
        return to_numpy(found, missing=len(self._kind_ids))

    def attributes(self, events: pa.StructArray, kinds: Integers) -> tuple[Attributes, int]:
        """Return the events' stats, and the number left out. An event's own hide its kind's."""
        lists = events.field("stats")
        stats = lists.flatten()
        stat_keys = self._key_of_stat[
            to_numpy(pc.index_in(stats.field("metadata_id"), self._stat_ids), missing=-1)
        ]
        stat_rows = np.repeat(np.arange(len(events)), np.diff(to_numpy(lists.offsets)))
        entries = [self._shared(kinds), self._occurrences(events)]
        skipped = len(stats)
        for at, values, indexes in self._values(stats):
            named = stat_keys[at] >= 0
            entries.append((stat_rows[at[named]], stat_keys[at[named]], values, indexes[named]))
            skipped -= int(named.sum())
        return self._merged(len(events), entries), skipped

    def _shared(self, kinds: Integers) -> "_Entries":
        starts, ends = self._shared_bounds[kinds], self._shared_bounds[kinds + 1]
        at = spread(starts, ends)
        rows = np.repeat(np.arange(len(kinds)), ends - starts)
        return rows, self._shared_keys[at], self._shared_values, at

    def _occurrences(self, events: pa.StructArray) -> "_Entries":
        rows, values, indexes = _non_null(events.field(_OCCURRENCES))
        return rows, np.full(len(rows), self._keys.index(_OCCURRENCES)), values, indexes

    def _values(self, stats: pa.StructArray) -> list[tuple[Integers, pa.Array, Integers]]:
        """For each type of value: the stats that have one, texts, and each stat's index there."""
        references = to_numpy(pc.index_in(stats.field("ref_value"), self._stat_ids), missing=-1)
        at = np.flatnonzero(references >= 0)
        types = ("double", "uint64", "int64", "str")
        own = [_non_null(stats.field(f"{type}_value")) for type in types]
        return [*own, (at, self._stat_names, references[at])]

    def _merged(self, count: int, entries: Sequence["_Entries"]) -> Attributes:
        rows, keys, columns, indexes = zip(*entries, strict=True)
        firsts = np.cumsum([0, *map(len, columns)])
        value = np.concatenate([own + first for own, first in zip(indexes, firsts, strict=False)])
        row, key, values = np.concatenate(rows), np.concatenate(keys), pa.concat_arrays(columns)
        place = row * len(self._keys) + key
        order = np.argsort(place, kind="stable")
        order = order[np.diff(place[order], append=-1) != 0]
        if to_numpy(pc.binary_length(values))[value].sum() > MAX_TEXT_BYTES:
            raise WireError(
                f"has a megabyte of events with over {MAX_TEXT_BYTES >> 20} MB of stats"
            )
        # Stat names double as values, so there may be very many that are never a key.
        used = np.bincount(key, minlength=len(self._keys)) > 0
        names = [self._keys[index] for index in np.flatnonzero(used)]
        key = (np.cumsum(used) - 1)[key[order]]
        return Attributes(count, names, values, row[order], key, value[order])


_Entries = tuple[Integers, Integers, pa.Array, Integers]
"""Each entry's row and key, some texts, and each entry's index into them."""


def _ids(ids: list[int]) -> pa.Array:
    return to_arrow(np.array(ids, np.int64))


def _non_null(column: pa.Array) -> tuple[Integers, pa.Array, Integers]:
    values = column.drop_null()
    try:
        values = values.cast(pa.string())
    except pa.ArrowInvalid:
        values = texts(value.decode(errors="replace") for value in values.to_pylist())
    return np.flatnonzero(flags(column.is_valid())), values, np.arange(len(values))
