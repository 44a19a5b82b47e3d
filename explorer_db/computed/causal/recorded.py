"""The recorded changes of semaphores, which say when an update took effect.

That can be microseconds after the instruction or transfer that made it ended: stores of a few
bytes are acknowledged late, and updates queue up among many small transfers.
"""

import numpy as np

from explorer_db.common.arrays import to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.execution import Execution
from explorer_db.computed.causal.steps import NONE, Integers

KEY_BITS = 13
"""A semaphore's key is its number, under so many bits, and its core."""
VALUE_BITS = 34
_MAX_AT_ONCE = 16
_CHANGES = rf"""
SELECT
    (coalesce(pcore_idx, 0) << {KEY_BITS} | regexp_extract(id, '\d\d?\d?')::BIGINT) * {{span}}
        + "timestamp" - {{start}},
    value
FROM SemaphoreUpdate
WHERE "timestamp" BETWEEN {{start}} AND {{end}} AND value >= 0 AND regexp_matches(id, '\d')
"""


class Changes:
    """Those of one execution, by semaphore and then by time."""

    def __init__(self, trace: TraceTables, run: Execution) -> None:
        self._run, self._span = run, run.end - run.start + 1
        rows = trace.rows(_CHANGES.format(start=run.start, end=run.end, span=self._span))
        place, values = map(to_numpy, rows.columns)
        del rows
        order = np.argsort(place, kind="stable")
        self._place = place[order]
        del place
        self._values = values[order]
        self._restarts = np.ones(len(order), bool)
        del values, order
        key = self._place // self._span
        self._restarts[1:] = (self._values[1:] < self._values[:-1]) | (key[1:] != key[:-1])

    def reached(self, key: Integers, value: Integers, by: Integers) -> Integers:
        """Return when each semaphore rose to a value, as last recorded by some time, or NONE.

        Where the stream lacks that, it is the last change before, which is as late as is certain.
        """
        run, span, place = self._run, self._span, self._place
        if not len(place):
            return np.full(len(key), NONE)
        wanted = key * span + np.minimum(by, run.end) - run.start
        last = np.searchsorted(place, wanted, side="right") - 1
        rising = np.cumsum(self._restarts)
        rising <<= VALUE_BITS
        least = rising[last] | value.clip(0, 2**32)
        rising |= self._values
        first = np.minimum(np.searchsorted(rising, least), last)
        change = place[first]
        return np.where((first >= 0) & (change // span == key), change % span + run.start, NONE)

    def rises(self, amount: int) -> tuple[Integers, Integers]:
        """Return the key and time at which a semaphore reached each multiple of an amount."""
        multiples = self._values // amount
        passed = np.where(self._restarts, multiples, np.diff(multiples, prepend=0))
        # A rise by more than one transfer for each queue is a value that was set.
        place = np.repeat(self._place, np.where(passed > _MAX_AT_ONCE, 0, passed))
        return place // self._span, place % self._span + self._run.start
