"""Adds up executed instructions by group, for the hierarchy tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import texts, to_arrow, to_numpy
from explorer_db.readers.neuron.neff.column_ops import Flags, joined, text
from explorer_db.readers.neuron.programs import ENGINES, ExecutedSlots, Integers

_BYTES = ("hbm_read_bytes", "hbm_write_bytes", "sbuf_read_bytes", "sbuf_write_bytes")
_LATEST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Measure:
    """What one run of each slot adds to a figure, and where that is unknown."""

    values: Integers
    unknown: Flags

    def total(self, slots: Integers, runs: Integers | int, groups: Integers, size: int) -> pa.Array:
        """Add up some slots by group. One unknown slot makes its group NULL."""
        sums, known = np.zeros(size, dtype=np.int64), np.ones(size, dtype=bool)
        np.add.at(sums, groups, self.values[slots] * runs)
        known[groups[self.unknown[slots]]] = False
        return to_arrow(sums, known)


class SlotWork:
    """The slots of all cores, end to end. A grouping gives each slot a number from 0, or -1."""

    def __init__(self, runs: Sequence[ExecutedSlots]) -> None:
        tables = [run.instructions for run in runs]
        self._instructions = pa.concat_tables(tables, promote_options="permissive")
        self.counts = np.concatenate([run.counts for run in runs])
        self._first = np.concatenate([run.first_start for run in runs])
        self._last = np.concatenate([run.last_end for run in runs])
        self._engine = to_numpy(pc.index_in(self._texts("engine"), texts(ENGINES)), -1)
        self._bytes = {name: self._measure(name, name.partition("_")[0]) for name in _BYTES}
        self._per_interval = self._interval_measures()
        self._events = _events(runs)

    def column(self, name: str) -> pa.ChunkedArray:
        """Return a column of Instruction, with a row for each slot."""
        return self._instructions[name]

    def _texts(self, name: str) -> pa.ChunkedArray:
        return self.column(name).cast(pa.string())

    def _measure(self, name: str, figure: str) -> Measure:
        unknown = pc.match_substring(self._texts("undecoded"), figure)
        return Measure(to_numpy(self.column(name), 0), to_numpy(unknown, 0) > 0)

    def _interval_measures(self) -> Mapping[str, Measure]:
        elements = self._measure("tensor_elements", "flops")
        kinds = self._texts("tensor_instruction_type")
        is_transpose = to_numpy(pc.equal(kinds, text("TRANSPOSE")), -1)
        undecided = elements.unknown | ((is_transpose < 0) & (elements.values > 0))
        read, written = self._bytes["hbm_read_bytes"], self._bytes["hbm_write_bytes"]
        return {
            "element_count": elements,
            "transpose_element_count": Measure(elements.values * (is_transpose > 0), undecided),
            "hbm_transfer_size": Measure(read.values + written.values, read.unknown),
        }

    def totals(self, groups: Integers, size: int) -> dict[str, pa.Array]:
        """Return the columns that every level has. Each group must have a slot that ran."""
        slots = np.flatnonzero((groups >= 0) & (self.counts > 0))
        start, end = self._envelope(slots, groups, size)
        sums = {
            name: measure.total(slots, self.counts[slots], groups[slots], size)
            for name, measure in self._bytes.items()
        }
        return {"start_ts": start, "end_ts": end} | sums | self._intervals(groups, size)

    def by_engine(self, groups: Integers, size: int) -> tuple[dict[str, pa.Array], ...]:
        """Return each engine's instruction counts, then its first and last times."""
        counts, times = {}, {}
        for number, engine in enumerate(ENGINES):
            slots = np.flatnonzero((groups >= 0) & (self.counts > 0) & (self._engine == number))
            runs = np.bincount(groups[slots], self.counts[slots], size).astype(np.int64)
            counts[f"{engine.lower()}_engine_instruction_count"] = to_arrow(runs)
            start, end = self._envelope(slots, groups, size)
            times[f"total_time_{engine.lower()}"] = joined("[", start, ", ", end, "]")
        return counts, times

    def _envelope(self, slots: Integers, groups: Integers, size: int) -> tuple[pa.Array, pa.Array]:
        start, end = np.full(size, _LATEST), np.full(size, -_LATEST)
        np.minimum.at(start, groups[slots], self._first[slots])
        np.maximum.at(end, groups[slots], self._last[slots])
        return to_arrow(start, start < _LATEST), to_arrow(end, start < _LATEST)

    def _intervals(self, groups: Integers, size: int) -> dict[str, pa.Array]:
        """Merge the events of each group that overlap or touch."""
        if self._events is None:
            return {}
        slots, starts, ends = self._events
        kept = np.flatnonzero(groups[slots] >= 0)
        kept = kept[np.argsort(groups[slots[kept]], kind="stable")]
        slots, starts, ends = slots[kept], starts[kept], ends[kept]
        group = groups[slots]
        reach = _running_max(ends, group)
        opens = np.ones(len(slots), dtype=bool)
        opens[1:] = (group[1:] != group[:-1]) | (starts[1:] > reach[:-1])
        interval, count = np.cumsum(opens) - 1, int(opens.sum())
        bounds = to_arrow(np.searchsorted(group[opens], np.arange(size + 1)).astype(np.int32))
        pairs = joined("[", to_arrow(starts[opens]), ", ", to_arrow(reach[np.roll(opens, -1)]), "]")
        return {"time_intervals": list_text(pa.ListArray.from_arrays(bounds, pairs))} | {
            f"{name}_per_interval": pa.ListArray.from_arrays(
                bounds, measure.total(slots, 1, interval, count)
            )
            for name, measure in self._per_interval.items()
        }


def _events(runs: Sequence[ExecutedSlots]) -> tuple[Integers, Integers, Integers] | None:
    """Return the slot, start and end of all cores' events, by start; None if a core has none."""
    parts, base = [], 0
    for run in runs:
        if run.events is None:
            return None
        slots, starts, ends = run.events
        parts.append((slots + base, starts, ends))
        base += len(run.counts)
    slots, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(starts, kind="stable")
    return slots[order], starts[order], ends[order]


def _running_max(values: Integers, groups: Integers) -> Integers:
    """Restart at each of the ascending groups. Ranks stand in for values, which could overflow."""
    order = np.argsort(values, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    floor = groups * len(order)
    result: Integers = values[order[np.maximum.accumulate(floor + ranks) - floor]]
    return result


def list_text(lists: pa.Array) -> pa.Array:
    """Write lists as bracketed text. One with a NULL in it becomes NULL."""
    return joined("[", pc.binary_join(lists.cast(pa.list_(pa.string())), text(", ")), "]")
