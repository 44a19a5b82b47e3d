"""Brings the records of ntrace.pb into the form that pairing takes."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import texts, to_arrow, to_numpy
from explorer_db.common.issues import Issue
from explorer_db.readers.neuron.system.spans import not_negative

_FURTHER = ("nrta_seq_id", "data", "nd_idx", "nc_idx", "hint", "parent_id", "status")
_LATEST = 2**62  # In 2116. The sum of a time and a duration below it cannot overflow.


class BeginEndRecords:
    """Names events by the file's own table, since the numbers change between releases."""

    def __init__(self, names: Mapping[int, str]) -> None:
        self._names = names
        self._unnamed = 0
        self._untimed = 0

    def of(self, blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Yield a table of halves for each table of events."""
        for block in map(self._timed, blocks):
            events = {name: block[name].combine_chunks() for name in block.column_names}
            attributes = events["attributes"]
            columns = {
                "name": self._named(events["event_type"]),
                "phase": events["phase"],
                "timestamp": events["timestamp"].cast(pa.int64(), safe=False),
                "duration": not_negative(events["duration"]),
                "id": _unless_zero(events["id"]),
                "thread_id": _unless_zero(events["thread_id"]),
                "scope": to_arrow(np.zeros(len(block), np.int8)),
                "tracking_id": events["tracking_id"].cast(pa.int64(), safe=False),
                "keys": pa.ListArray.from_arrays(attributes.offsets, attributes.keys),
                "values": pa.ListArray.from_arrays(attributes.offsets, attributes.items),
                "type": _unless_zero(events["type"]),
            } | {name: events[name] for name in _FURTHER}
            yield pa.Table.from_arrays(list(columns.values()), list(columns))

    def issues(self) -> Iterator[Issue]:
        """Say what could not be named or placed."""
        if self._untimed:
            message = "Records whose time is impossible were skipped."
            yield Issue("bad_record", "error", message, self._untimed, loses_events=True)
        if self._unnamed:
            message = "trace_info.pb does not name these records' types, so they go by number."
            yield Issue("unknown_event_type", "warning", message, self._unnamed)

    def _timed(self, block: pa.Table) -> pa.Table:
        time, duration = (
            to_numpy(block[name].cast(pa.int64(), safe=False), missing=0)
            for name in ("timestamp", "duration")
        )
        possible = (time >= 0) & (time < _LATEST) & (duration < _LATEST)
        self._untimed += int((~possible).sum())
        return block if possible.all() else block.filter(to_arrow(possible))

    def _named(self, types: pa.Array) -> pa.Array:
        coded = pc.dictionary_encode(types)
        numbers = coded.dictionary.to_pylist()
        is_unnamed = np.array([number not in self._names for number in numbers], bool)
        self._unnamed += int(is_unnamed[to_numpy(coded.indices)].sum())
        return texts(self._names.get(n, f"event_type_{n}") for n in numbers).take(coded.indices)


def _unless_zero(column: pa.Array) -> pa.Array:
    """Protobuf gives 0 for a field that is absent."""
    numbers = to_numpy(column.cast(pa.int64(), safe=False))
    return to_arrow(numbers, numbers > 0)
