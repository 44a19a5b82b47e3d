"""Ties each wait to the update that ended it, by counting the program's own updates.

The recorded stream of values skips some, so it serves only to time the updates that it has.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from explorer_db.common.arrays import to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.edges import Edges, Kind, at, previous
from explorer_db.computed.causal.engines import engine_keys
from explorer_db.computed.causal.recorded import KEY_BITS, VALUE_BITS, Changes
from explorer_db.computed.causal.static import raised_by
from explorer_db.computed.causal.steps import NONE, Flags, Integers, Steps

EVENTS = 1 << 12
"""Events are numbered from here, after the semaphores."""
_EARLY_NS = 100
"""An update can take effect this long before its instruction's recorded end."""
_REMOTE_NS = 400
_AT_LEAST, _EQUAL, _AT_MOST, _ADD, _SET = range(5)
_READ, _TRANSFER = 1, 2
_OPERATIONS = f"""
SELECT
    static_id, semaphore + if(is_event, {EVENTS}, 0),
    CASE operator
        WHEN '>=' THEN {_AT_LEAST} WHEN '>' THEN {_AT_LEAST} WHEN '==' THEN {_EQUAL}
        WHEN '<=' THEN {_AT_MOST} WHEN '<' THEN {_AT_MOST} WHEN '=' THEN {_SET} ELSE {_ADD}
    END,
    CASE operator
        WHEN '>' THEN value + 1 WHEN '<' THEN value - 1 WHEN '-=' THEN -value ELSE value
    END,
    CASE timing WHEN 'read' THEN {_READ} WHEN 'transfer' THEN {_TRANSFER} ELSE 0 END
FROM InstructionSemaphore WHERE semaphore < {EVENTS} AND (value IS NOT NULL OR action = 'wait')
ORDER BY static_id
"""
_UNKNOWN = -(2**32)


@dataclass(frozen=True)
class Operations:
    """Waits or updates, as parallel arrays. `key` is a semaphore of a core."""

    step: Integers
    key: Integers
    operator: Integers
    value: Integers
    timing: Integers

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, which: Integers | Flags) -> "Operations":
        return Operations(*(column[which] for column in vars(self).values()))

    @property
    def number(self) -> Integers:
        """The semaphore, or the event from EVENTS on."""
        return self.key & (1 << KEY_BITS) - 1

    @property
    def comparison(self) -> Integers:
        """A wait's index into COMPARISONS, or NONE if a register holds its value."""
        return np.where(self.value == _UNKNOWN, NONE, self.operator)


COMPARISONS = (">=", "==", "<=")


class Semaphores:
    """`signaller` has the step that ended each of `waits`, or NONE.

    `is_untied` marks the waits that something outside the trace must have ended, and
    `is_silent` the transfers whose semaphore is unknown.
    """

    def __init__(
        self, trace: TraceTables, steps: Steps, dma_engines: Integers, also_held: Integers
    ) -> None:
        self._steps = steps
        every = _operations(trace, steps)
        own = np.flatnonzero(every.operator < _ADD)
        passed_on = own[also_held[every.step[own]] != NONE]
        self.waits = waits = every[np.concatenate([own, passed_on])]
        self.holder = waits.step.copy()
        """The instruction that carries each wait."""
        waits.step[len(own) :] = also_held[every.step[passed_on]]
        changes = Changes(trace, steps.execution)
        updates = every[every.operator >= _ADD]
        del every
        updates, self.is_silent = _by_transfers(steps, updates, dma_engines, changes)
        self.signals = np.bincount(updates.step, minlength=len(steps)) > 0
        self._updates, times = _in_order(steps, updates, waits.key)
        self._values, self._period = _counted(self._updates)
        self._ended_by = self._tie(times)
        self.signaller = at(self._updates.step, self._ended_by)
        self._reached = changes.reached(waits.key, waits.value, steps.time[waits.step])
        self._remote = _from_other_core(steps, waits.step, self._reached, self._ended_by == NONE)
        self.is_untied = (self._ended_by == NONE) & (self._remote == NONE)

    def edges(self, origin: int) -> Iterator[Edges]:
        """Yield an edge from each update that a wait needed, unless another edge implies it."""
        steps, updates = self._steps, self._updates
        source = np.where(updates.step == NONE, NONE, engine_keys(steps)[updates.step])
        earlier = at(updates.step, previous(source, self._period))
        completes = steps.is_transfer[updates.step] & (updates.step != NONE)
        yield Edges.of(Kind.PACKETS, earlier[completes], updates.step[completes])

        tied = np.flatnonzero(self.signaller != NONE)
        last = self._ended_by[tied]
        for each in np.unique(source[source != NONE]):
            own = np.flatnonzero(source == each)
            latest = at(own, np.searchsorted(own, last, side="right") - 1)
            counts = (latest != NONE) & (self._period[latest] == self._period[last])
            latest, waits = latest[counts], tied[counts]
            landed = np.where(latest == last[counts], self._reached[waits], NONE)
            yield self._to_waiters(updates[latest], self.waits.step[waits], landed)

        remote = self._remote != NONE
        write, waiter = self._remote[remote], self.waits.step[remote]
        delay = self._reached[remote] - steps.end[write]
        yield Edges.of(Kind.SEMAPHORE, write, waiter, delay=delay)

        waiter, landed = self.waits.step[self.is_untied], self._reached[self.is_untied]
        delay = np.where(landed == NONE, steps.time[waiter], landed) - steps.execution.start
        yield Edges.of(Kind.PINNED, np.full(len(waiter), origin), waiter, delay=delay)

    def _to_waiters(self, updates: Operations, waiter: Integers, landed: Integers) -> Edges:
        steps, source = self._steps, updates.step
        is_dma = steps.is_transfer[source] | (updates.timing == _TRANSFER)
        kind = np.where(steps.is_transfer[source], Kind.COMPLETION, Kind.UNLISTED)
        group = np.where(is_dma, steps.flags("is_store")[source], steps.unit.codes[source])
        group = (group << 3 | updates.timing << 1 | (landed >= steps.time[source])) << 20
        group |= steps.unit.codes[waiter] << 10 | steps.opcode.codes[waiter]
        owner = np.where(is_dma, source, waiter)
        delay = np.where(landed >= steps.time[source], landed - steps.end[source], 0)
        kind = np.where(is_dma, kind, Kind.SEMAPHORE)
        return Edges.of(kind, source, waiter, group, owner, delay=delay)

    def _tie(self, times: Integers) -> Integers:
        """Return the index of the update after which each wait's condition held, or NONE."""
        waits, updates, start = self.waits, self._updates, self._steps.execution.start
        span = int(times.max(initial=start)) - start + 2
        when = np.minimum(self._steps.time[waits.step] + _EARLY_NS - start + 1, span - 1)
        order = updates.key * span + times - start + 1
        latest = np.searchsorted(order, waits.key * span + when, side="right") - 1
        rising = self._period << VALUE_BITS | np.clip(self._values, 0, 2**32)
        least = np.where(waits.operator == _AT_MOST, 0, np.clip(waits.value, 0, 2**32))
        ended_by = np.full(len(waits), NONE)
        # The waiter, or the next party to a barrier, may have reset the semaphore just now.
        current = self._period[latest]
        reset = times[np.searchsorted(self._period, current)]
        just_reset = reset >= self._steps.start[waits.step] - _EARLY_NS
        for period in (np.where(just_reset, current - 1, current), current):
            found = np.minimum(np.searchsorted(rising, period << VALUE_BITS | least), latest)
            step, excess = updates.step[found], self._values[found] - waits.value
            holds = np.choose(waits.operator, [excess >= 0, excess == 0, excess <= 0])
            holds &= (self._period[found] == period) & (updates.key[found] == waits.key)
            holds &= (step != waits.step) & (waits.value != _UNKNOWN)
            holds &= (step == NONE) | (self._steps.time[step] <= self._steps.time[waits.step])
            ended_by[holds] = found[holds]
        return ended_by


def _from_other_core(steps: Steps, waiter: Integers, landed: Integers, untied: Flags) -> Integers:
    """Return the other core's WRITE that raised each untied wait's semaphore, or NONE.

    That is how cores meet at a barrier. The change is recorded about 100 ns after the WRITE.
    """
    found = np.full(len(waiter), NONE)
    is_write = steps.opcode.among(["WRITE"]) & (steps.transfer == NONE)
    for core in np.unique(steps.core[waiter[untied]]):
        own = np.flatnonzero(untied & (steps.core[waiter] == core) & (landed != NONE))
        writes = np.flatnonzero(is_write & (steps.core != core))
        last = at(writes, np.searchsorted(steps.start[writes], landed[own]) - 1)
        found[own] = np.where(landed[own] - steps.end[last] <= _REMOTE_NS, last, NONE)
    return found


def _operations(trace: TraceTables, steps: Steps) -> Operations:
    """Give each instruction that ran the operations of its place in the program."""
    static, *columns = (to_numpy(c, missing=_UNKNOWN) for c in trace.rows(_OPERATIONS).columns)
    wanted = steps.numbers("static_id")[: steps.instructions]
    first = np.searchsorted(static, wanted)
    count = np.searchsorted(static, wanted, side="right") - first
    step = np.repeat(np.arange(len(wanted)), count)
    row = np.arange(len(step)) + np.repeat(first - (np.cumsum(count) - count), count)
    number, *others = (column[row] for column in columns)
    return Operations(step, steps.core[step] << KEY_BITS | number, *others)


def _by_transfers(
    steps: Steps, updates: Operations, dma_engines: Integers, changes: Changes
) -> tuple[Operations, Flags]:
    """Move a DMA instruction's update to its transfer. A static transfer adds 1 an engine.

    Also tell which transfers are left with no update.
    """
    transfer = np.where(updates.timing == _TRANSFER, steps.transfer[updates.step], NONE)
    step = np.where(transfer == NONE, updates.step, transfer)
    is_static = steps.is_transfer.copy()
    is_static[transfer[transfer != NONE]] = False
    number = steps.numbers("semaphore").copy()
    number[number >= EVENTS] = NONE
    if len(unnamed := np.flatnonzero(is_static & (number == NONE) & (dma_engines > 0))):
        named = (steps.core << KEY_BITS | number)[number != NONE]
        taken = np.concatenate([updates.key[updates.value > 0], named])
        number[unnamed] = raised_by(steps, unnamed, dma_engines, changes, taken)
    static = np.flatnonzero(is_static & (number != NONE))
    same = np.ones_like(static)
    added = (
        *(static, steps.core[static] << KEY_BITS | number[static], same * _ADD),
        *(np.where(dma_engines[static] > 0, dma_engines[static], 16), same * _TRANSFER),
    )
    own = (step, updates.key, updates.operator, updates.value, updates.timing)
    every = Operations(*map(np.concatenate, zip(own, added, strict=True)))
    return every, is_static & (number == NONE)


def _in_order(steps: Steps, updates: Operations, waited: Integers) -> tuple[Operations, Integers]:
    """Sort the updates that anything waits on, after one that starts each semaphore at 0."""
    keys = np.unique(waited)
    updates = updates[np.isin(updates.key, keys)]
    times = np.where(updates.timing == _READ, steps.time[updates.step], steps.end[updates.step])
    none = np.zeros_like(keys)
    zeros = (none + NONE, keys, none + _SET, none, none)
    every = Operations(*map(np.concatenate, zip(zeros, vars(updates).values(), strict=True)))
    times = np.concatenate([none + steps.execution.start - 1, times])
    order = np.lexsort((times, every.key))
    return every[order], times[order]


def _counted(updates: Operations) -> tuple[Integers, Integers]:
    """Return the value after each update, and its period: a stretch in which it does not fall."""
    is_set = updates.operator == _SET
    total = np.cumsum(updates.value)
    last_set = np.maximum.accumulate(np.where(is_set, np.arange(len(updates)), 0))
    values = total - (total - updates.value)[last_set]
    return values, np.cumsum(is_set | (updates.value < 0))
