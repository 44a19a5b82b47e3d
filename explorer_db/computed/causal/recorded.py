"""The recorded changes of semaphores, which say when an update took effect.

That can be microseconds after the instruction or transfer that made it ended: stores of a few
bytes are acknowledged late, and updates queue up among many small transfers.
"""

import re

import numpy as np

from explorer_db.common.arrays import to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.edges import at
from explorer_db.computed.causal.execution import Execution
from explorer_db.computed.causal.steps import NONE, Integers, Labels

KEY_BITS = 13
"""A semaphore's key is its number, under so many bits, and its core."""
VALUE_BITS = 34
_CHANGES = """
SELECT id, coalesce(pcore_idx, 0)::INTEGER, "timestamp", value FROM SemaphoreUpdate
WHERE "timestamp" BETWEEN {start} AND {end} AND value >= 0
"""


def reached(
    trace: TraceTables, run: Execution, key: Integers, value: Integers, by: Integers
) -> Integers:
    """Return when each semaphore rose to a value, as last recorded by some time, or NONE.

    Where the stream lacks that, it is the last change before, which is as late as is certain.
    """
    rows = trace.rows(_CHANGES.format(start=run.start, end=run.end))
    labels = Labels.of(rows["id"])
    found = (re.search(r"\d{1,3}", name or "") for name in labels.names)
    numbers = np.array([int(each[0]) if each else (1 << KEY_BITS) - 1 for each in found])
    core, time, values = map(to_numpy, rows.columns[1:])
    span = run.end - run.start + 1
    place = (core << KEY_BITS | numbers[labels.codes]) * span + time - run.start
    order = np.argsort(place, kind="stable")
    place, values = place[order], values[order]
    if not len(place):
        return np.full(len(key), NONE)
    falls = (np.diff(values, prepend=0) < 0) | (np.diff(place // span, prepend=NONE) != 0)
    period = np.cumsum(falls)

    wanted = key * span + np.minimum(by, run.end) - run.start
    last = np.searchsorted(place, wanted, side="right") - 1
    first = np.searchsorted(
        period << VALUE_BITS | values, period[last] << VALUE_BITS | value.clip(0, 2**32)
    )
    change = at(place, np.minimum(first, last))
    return np.where((change >= 0) & (change // span == key), change % span + run.start, NONE)
