"""Finds the semaphores of static transfers, which only the NEFF names, in the recorded changes.

Each DMA engine adds 1 as it ends its share. So the semaphores that no instruction raises reach a
multiple of the number of engines once for each transfer, soon after it ends.
"""

import numpy as np

from explorer_db.computed.causal.recorded import KEY_BITS, Changes
from explorer_db.computed.causal.steps import NONE, Integers, Steps

_MIN_LAG_NS, _MAX_LAG_NS = -100, 5000


def raised_by(
    steps: Steps, transfers: Integers, dma_engines: Integers, changes: Changes, taken: Integers
) -> Integers:
    """Return each transfer's semaphore, or NONE. The keys `taken` are raised by something else.

    A semaphore serves one queue. A core has none unless each queue's transfers and the rises of its
    semaphores pair off in order of time.
    """
    numbers, queues = np.full(len(transfers), NONE), steps.numbers("lane")
    for core in np.unique(steps.core[transfers]):
        at = np.flatnonzero(steps.core[transfers] == core)
        at = at[np.argsort(steps.end[transfers[at]], kind="stable")]
        own = transfers[at]
        amounts = np.unique(dma_engines[own])
        key, time = changes.rises(int(amounts[0]))
        free = np.flatnonzero((key >> KEY_BITS == core) & ~np.isin(key, taken))
        free = free[np.argsort(time[free], kind="stable")]
        if len(amounts) > 1 or len(free) != len(own):
            continue
        key, time = key[free], time[free]
        served = _usual_queue(key, queues[own])
        transfer, rise = (np.argsort(each, kind="stable") for each in (queues[own], served))
        lag = time[rise] - steps.end[own[transfer]]
        in_time = lag.min() >= _MIN_LAG_NS and lag.max() <= _MAX_LAG_NS
        if in_time and np.array_equal(queues[own[transfer]], served[rise]):
            numbers[at[transfer]] = key[rise] & (1 << KEY_BITS) - 1
    return numbers


def _usual_queue(key: Integers, queue: Integers) -> Integers:
    """Give each rise the queue that most rises of its semaphore are paired with."""
    (_, semaphore), (queues, choice) = (np.unique(c, return_inverse=True) for c in (key, queue))
    votes = np.zeros((semaphore.max() + 1, len(queues)), np.int64)
    np.add.at(votes, (semaphore, choice), 1)
    return np.asarray(queues[votes.argmax(axis=1)[semaphore]])
