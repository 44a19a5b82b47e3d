"""Turns packets' timestamps into nanoseconds, and brings those of several clocks onto one."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import flags
from explorer_db.readers.framework.perfetto.sequence_state import (
    Flags,
    Integers,
    LastValues,
    fields,
    integers,
    items,
)

UNIX, BOOT = 1, 6
_UNREADABLE = 0
_ID_BITS = 32


class Clocks:
    """The clocks of one file. A key is an id, with the sequence or machine that owns it."""

    def __init__(self) -> None:
        self._latest = LastValues()
        # A row for each clock of each snapshot, after one for the clocks that no snapshot has.
        self._now: Integers = np.zeros(1, np.int64)
        self._unit: Integers = np.ones(1, np.int64)
        self._is_incremental: Flags = np.zeros(1, bool)
        self._snapshots: defaultdict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        self._uses: Counter[int] = Counter()
        self._blocks = 0

    def read(
        self, packets: dict[str, pa.Array], ids: Integers, sequences: Integers, is_event: Flags
    ) -> tuple[Integers, Integers]:
        """Return each packet's clock, and its time on that clock."""
        machines = integers(packets["machine_id"])
        timestamps = integers(packets["timestamp"])
        keys = _keys(ids, sequences, machines)
        reading = self._readings(packets["clock_snapshot"], keys, sequences, machines)
        adds = np.flatnonzero(self._is_incremental[reading])
        adds = adds[np.argsort(reading[adds], kind="stable")]
        owner, steps = reading[adds], timestamps[adds]
        before = np.cumsum(steps) - steps
        times = timestamps.copy()
        times[adds] += self._now[owner] + before - before[np.searchsorted(owner, owner)]
        np.add.at(self._now, owner, steps)
        # A sequence's own clock may count steps, so without its snapshot it says nothing.
        unreadable = flags(packets["timestamp"].is_null()) | (
            _is_sequence_scoped(ids) & (reading == 0)
        )
        keys[unreadable] = _UNREADABLE
        used, counts = np.unique(keys[is_event & ~unreadable], return_counts=True)
        self._uses.update(dict(zip(used.tolist(), counts.tolist(), strict=True)))
        return keys, times * self._unit[reading]

    def _readings(
        self, snapshots: pa.Array, keys: Integers, sequences: Integers, machines: Integers
    ) -> Integers:
        """Take the snapshots, and return the current row for each packet's clock."""
        found, rows = items(fields(snapshots)["clocks"])
        clocks = {name: integers(column) for name, column in fields(found).items()}
        own_keys = _keys(clocks["clock_id"], sequences[rows], machines[rows])
        unit = np.maximum(clocks["unit_multiplier_ns"], 1)
        self._blocks += 1
        for row, key, time in np.column_stack(
            [rows, own_keys, clocks["timestamp"] * unit]
        ).tolist():
            self._snapshots[self._blocks, row][key] = time
        numbers = np.insert(np.zeros_like(keys), rows, len(self._now) + np.arange(len(rows)))
        self._now = np.append(self._now, clocks["timestamp"])
        self._unit = np.append(self._unit, unit)
        self._is_incremental = np.append(self._is_incremental, clocks["is_incremental"] > 0)
        latest = self._latest.at(np.insert(keys, rows, own_keys), numbers > 0, numbers)
        current: Integers = latest[numbers == 0].clip(0)
        return current

    def common(self) -> "CommonClock":
        """Choose Unix time if snapshots lead there from the busiest clock; else stay near that."""
        busiest = max(self._uses, key=self._uses.__getitem__, default=BOOT)
        snapshots = list(self._snapshots.values())
        reached = CommonClock(busiest, snapshots)
        return CommonClock(next(c for c in (UNIX, BOOT, busiest) if c in reached.steps), snapshots)


class CommonClock:
    """Converts to one clock. `steps` has, for each clock, times and the offsets from then on."""

    def __init__(self, target: int, snapshots: list[dict[int, int]]) -> None:
        self.steps: dict[int, Integers] = {target: np.zeros((1, 2), np.int64)}
        while found := self._neighbours(snapshots):
            self.steps |= {key: np.array(sorted(steps)) for key, steps in found.items()}

    def convert(self, keys: Integers, times: Integers) -> tuple[Integers, Flags]:
        """Return the times, and which of them could be converted."""
        result, known = times.copy(), np.zeros(len(keys), bool)
        for key in self.steps.keys() & np.unique(keys).tolist():
            rows = keys == key
            result[rows] = self._shift(key, times[rows])
            known |= rows
        return result, known

    def _shift(self, key: int, times: Integers) -> Integers:
        since, offsets = self.steps[key].T
        moved: Integers = times + offsets[(np.searchsorted(since, times, "right") - 1).clip(0)]
        return moved

    def _neighbours(self, snapshots: list[dict[int, int]]) -> dict[int, list[tuple[int, int]]]:
        found = defaultdict(list)
        for snapshot in snapshots:
            if known := snapshot.keys() & self.steps.keys():
                [now] = self._shift(min(known), np.array([snapshot[min(known)]]))
                for key in snapshot.keys() - known:
                    found[key].append((snapshot[key], now - snapshot[key]))
        return found


def _is_sequence_scoped(ids: Integers) -> Flags:
    return (ids >= 64) & (ids < 128)


def _keys(ids: Integers, sequences: Integers, machines: Integers) -> Integers:
    return np.where(_is_sequence_scoped(ids), sequences, machines) << _ID_BITS | ids
