"""Assigns a track's spans to lanes, since on a Perfetto track all spans must nest."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


class Lanes:
    """The lanes of one track. Its spans come in chunks, by start and then longest first.

    A span joins the lane of the latest span still open, if it lies within that. Any other is a
    root, and takes a lane that is empty: the first, unless it overlaps an earlier root.
    """

    def __init__(self) -> None:
        self._open_ends: Integers = np.empty(0, np.int64)
        self._open_lanes: Integers = np.empty(0, np.int64)
        self._free_from: Integers = np.empty(0, np.int64)  # For each lane but the first.

    def __len__(self) -> int:
        return 1 + len(self._free_from)

    def of(self, start: Integers, end: Integers) -> Integers:
        """Return the lane of each span."""
        held = len(self._open_ends)
        ends = np.append(self._open_ends, end)
        above = _innermost_open(start, ends)
        is_root = (above < 0) | (ends[above] < end)
        latest_end = np.maximum.accumulate(np.append(start[0], ends))[held:-1]
        crosses = is_root & (start < latest_end)
        lanes = np.append(self._open_lanes, np.zeros_like(start))
        if crosses.any():
            lanes[held:][crosses] = 1 + self._free_lanes(start[crosses], end[crosses])
        own = np.arange(len(ends))
        lanes = lanes[_find_roots(np.append(own[:held], np.where(is_root, own[held:], above)))]
        is_open = ends > start[-1]
        self._open_ends, self._open_lanes = ends[is_open], lanes[is_open]
        return lanes[held:]

    def _free_lanes(self, start: Integers, end: Integers) -> Integers:
        """Give each span the lane that has been free longest, or a new one if none is free."""
        known, turn = len(self._free_from), np.arange(len(start))
        ends = np.append(self._free_from, end)
        by_end = np.argsort(ends, kind="stable")
        freed = np.searchsorted(ends[by_end], start, "right")
        added = np.maximum.accumulate(np.maximum(turn + 1 - freed, 0))
        before = np.where(np.diff(added, prepend=0) > 0, known + turn, by_end[turn - added])
        numbers = np.append(np.arange(known), known + added - 1)
        lanes = numbers[_find_roots(np.append(np.arange(known), before))][known:]
        self._free_from = np.append(self._free_from, np.full(added[-1], start[0]))
        np.maximum.at(self._free_from, lanes, end)
        return lanes


def _innermost_open(start: Integers, ends: Integers) -> Integers:
    """Return for each start the last span before it that has not ended, or -1.

    `ends` begins with those of earlier chunks. What had ended before a span began is skipped.
    """
    held = len(ends) - len(start)
    above = np.arange(-1, len(ends) - 1)
    active = np.arange(max(held, 1), len(ends))
    while len(active):
        active = active[ends[above[active]] <= start[active - held]]
        above[active] = above[above[active]]
        active = active[above[active] >= 0]
    return above[held:]


def _find_roots(pointers: Integers) -> Integers:
    """Return where each chain of pointers ends, which is at one that points to itself."""
    while ((further := pointers[pointers]) != pointers).any():
        pointers = further
    return pointers
