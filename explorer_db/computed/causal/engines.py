"""The edges of each engine's own order.

An engine's sequencer runs control instructions itself, one at a time. It hands the others to a
queue and goes on, so they can start after control instructions that follow them in the program.
The Tensor engine loads weights while it multiplies, so those two are in order only as they start.
"""

from collections.abc import Iterator

import numpy as np

from explorer_db.computed.causal.edges import Edges, Kind, at, previous
from explorer_db.computed.causal.steps import DMA_OPCODES, NONE, WAITS, Flags, Integers, Steps

ADDRESS_OPCODES = ("ALU_OP", "MOVE", "MOVE_SHAPE", "TENSOR_LOAD", "TENSOR_STORE")
"""Work on a sequencer's registers."""
_CONTROL = (
    *WAITS,
    *ADDRESS_OPCODES,
    *("EVENT_SEMAPHORE_RANGE_CLEAR", "NOP", "WRITE", "NOTIFY", "HALT", "POLL_SEM"),
    *("COMPARE_BRANCH", "BRANCH_PREFETCH_HINT", "TEST_EVENT_SEM", "SET_ORDERING_MODE"),
)


def is_control(steps: Steps) -> Flags:
    """Tell what a sequencer runs itself. Only GpSimd makes descriptors in its own datapath."""
    by_hardware = steps.opcode.among(DMA_OPCODES) & ~steps.unit.among(["GpSimd"])
    return steps.opcode.among(_CONTROL) | by_hardware


def engine_keys(steps: Steps) -> Integers:
    """Return a number for each engine of each core, and for each DMA queue."""
    keys: Integers = steps.core << 20 | steps.unit.codes << 12
    keys += steps.numbers("lane").clip(0, 0xFFF)
    return keys


class Engines:
    """Each engine's control instructions and those that it issues, both in order of time."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        keys, is_own = engine_keys(steps)[: steps.instructions], is_control(steps)
        pc = steps.numbers("pc")
        self._engines = []
        for key in np.unique(keys):
            own = np.flatnonzero(keys == key)
            own = own[np.argsort(steps.time[own], kind="stable")]
            control, issued = own[is_own[own]], own[~is_own[own]]
            self._engines.append((control, issued, _last_control(steps, control, issued, pc)))

    def edges(self) -> Iterator[Edges]:
        """Yield the edges of every engine."""
        weights = self._steps.opcode.where(lambda name: "LDWEIGHTS" in name)
        drains = self._steps.opcode.among(["DRAIN"])
        for engine in self._engines:
            yield from _edges(self._steps, *engine, weights, drains)

    def also_held(self) -> Integers:
        """Return the control instruction that each step's wait holds up too, or NONE.

        GpSimd's sequencer waits itself before it issues a DMA.
        """
        held, is_dma = np.full(len(self._steps), NONE), self._steps.opcode.among(DMA_OPCODES)
        for control, issued, follows in self._engines:
            held[issued] = np.where(is_dma[issued], np.append(control, NONE)[follows + 1], NONE)
        return held


def _edges(
    steps: Steps,
    control: Integers,
    issued: Integers,
    follows: Integers,
    weights: Flags,
    drains: Flags,
) -> Iterator[Edges]:
    opcode = steps.opcode.codes.astype(np.int64)

    def edges(
        kind: Kind, source: Integers, target: Integers, owner: Integers | None = None
    ) -> Edges:
        first = opcode[source] if owner is None else opcode[owner] | 1 << 9
        group = steps.unit.codes[target] << 20 | first << 10 | opcode[target]
        return Edges.of(kind, source, target, group, owner)

    earlier = previous(weights[issued].astype(np.int64))
    is_next = earlier == np.arange(len(issued)) - 1
    for kind, own in ((Kind.ORDER, is_next), (Kind.PIPELINE, ~is_next)):
        yield edges(kind, at(issued, earlier[own]), issued[own])
    switches = np.flatnonzero(~is_next)
    yield edges(Kind.ISSUE, at(issued, switches - 1), issued[switches])

    first = np.flatnonzero(np.diff(follows, prepend=NONE))
    yield edges(Kind.ORDER, at(control, follows[first]), issued[first])

    # Issuing takes the sequencer time, which no row shows: over half a microsecond for a DMA.
    before = np.searchsorted(follows, np.arange(len(control)))
    count, last = np.diff(before, prepend=0), at(issued, before - 1)
    prior, none, one = at(control, np.arange(len(control)) - 1), count == 0, count == 1
    yield edges(Kind.ORDER, prior[none], control[none])
    yield edges(Kind.ORDER, prior[one], control[one], last[one])
    yield edges(Kind.PIPELINE, prior[count > 1], control[count > 1])
    begun = np.minimum(np.searchsorted(steps.time[issued], steps.time[control]), before) - 1
    fresh = np.flatnonzero(np.diff(begun, prepend=NONE))
    yield edges(Kind.BACKLOG, at(issued, begun[fresh]), control[fresh])
    yield edges(Kind.ORDER, last[drains[control]], control[drains[control]])


def _last_control(steps: Steps, control: Integers, issued: Integers, pc: Integers) -> Integers:
    """Return the place, among `control`, of the last one before each issued instruction.

    That is the latest run of the nearest lower address, as loops repeat addresses.
    """
    latest = np.searchsorted(steps.time[control], steps.time[issued], side="right") - 1
    if not len(control) or min(pc[control].min(), pc[issued].min(initial=0)) == NONE:
        return latest
    addresses, address = np.unique(pc[control], return_inverse=True)
    runs = np.sort(address * len(control) + np.arange(len(control)))
    lower = np.searchsorted(addresses, pc[issued]) - 1
    found = at(runs, np.searchsorted(runs, lower * len(control) + latest, side="right") - 1)
    known = (found >= 0) & (found // len(control) == lower)
    return np.maximum.accumulate(np.where(known, found % len(control), NONE))
