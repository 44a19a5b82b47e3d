"""Pairs the records that begin and end DMA packets, which are most of a trace."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from explorer_db.readers.neuron.ntff.begin_end import check_open, orphan_ends
from explorer_db.readers.neuron.ntff.container import Records
from explorer_db.readers.neuron.ntff.queues import LANES
from explorer_db.readers.neuron.programs import Integers

_READ_BEGAN, _WRITE_ENDED = 1, 5
_OTHER = 2 * LANES


@dataclass(frozen=True)
class LanePairs:
    """The places in `records` of starts and their ends, by lane and then in order.

    `counts` has the number of pairs of every lane.
    """

    records: Records
    starts: Integers
    ends: Integers
    counts: Integers


class LanePairer:
    """Gives each end the oldest unpaired start of its lane.

    Lanes are few, so one sort of 32-bit numbers lines up each lane's starts and its ends.
    """

    def __init__(self, shown: str) -> None:
        self._shown = shown
        self._open = self._alone = Records.joined([])

    @property
    def unpaired(self) -> Records:
        """The starts and ends that have found no partner so far."""
        return Records.joined([self._alone, self._open])

    def feed(self, more: Records) -> LanePairs:
        """Return the pairs that end in this slice."""
        records = Records.joined([self._open, more])
        keys = _keys(records)
        while (paired := _paired(keys)) is None:
            own = np.flatnonzero(keys < _OTHER)
            own = own[np.argsort(keys[own] % LANES, kind="stable")]
            orphans = own[orphan_ends((keys[own] % LANES).astype(np.int64), keys[own] < LANES)]
            self._alone = Records.joined([self._alone, records[orphans]])
            keys[orphans] = _OTHER
        starts, ends, counts, left = paired
        self._open = records[left]
        check_open(len(self._open) + len(self._alone), self._shown)
        return LanePairs(records, starts, ends, counts)


def lanes_of(records: Records) -> Integers:
    """Return the lane of each start or end."""
    return _keys(records).astype(np.int64) % LANES


def lane_balances(records: Records) -> Integers:
    """Return how many more starts than ends each lane has."""
    counts = np.bincount(_keys(records), minlength=_OTHER)
    return counts[:LANES] - counts[LANES:_OTHER]


@cache
def _key_table() -> NDArray[np.uint32]:
    """By a record's bytes 3 and 4: a start's lane, LANES more for an end, or else _OTHER."""
    bits = np.arange(1 << 16, dtype=np.uint32)
    lane, kind = (bits & 0x1F) << 4 | bits >> 12, bits >> 8 & 0xF
    return np.select([kind == _READ_BEGAN, kind == _WRITE_ENDED], [lane, lane + LANES], _OTHER)


def _keys(records: Records) -> NDArray[np.uint32]:
    bits = records.words >> 24
    bits &= 0xFFFF
    return _key_table().take(bits.view(np.int64))


def _paired(keys: NDArray[np.uint32]) -> tuple[Integers, Integers, Integers, Integers] | None:
    """Return starts, ends, counts and the starts left over, or None if an end has no start."""
    shift = len(keys).bit_length()
    type = np.min_scalar_type(max(_OTHER + 1 << shift, 1 << 31))
    tagged = keys.astype(type, copy=False) << shift
    tagged |= np.arange(len(keys), dtype=type)
    tagged.sort()
    bounds = np.searchsorted(tagged, np.arange(_OTHER + 1, dtype=type) << shift)
    at = (tagged[: bounds[-1]] & (1 << shift) - 1).astype(np.int64)
    begun, counts = np.diff(bounds).reshape(2, LANES)
    if (counts > begun).any():
        return None
    has_end = np.repeat(np.tile([True, False], LANES), np.stack([counts, begun - counts], 1).flat)
    starts, ends = np.split(at, [bounds[LANES]])
    starts, left = starts[has_end], np.sort(starts[~has_end])
    return None if (starts > ends).any() else (starts, ends, counts, left)
