"""Gives each packet to an expected transfer, and keeps the transfers that add up."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from explorer_db.io.prefetch import prefetch
from explorer_db.readers.base import PartialReadError
from explorer_db.readers.neuron.ntff.begin_end import group_starts
from explorer_db.readers.neuron.ntff.core_decoder import CoreDecoder
from explorer_db.readers.neuron.ntff.executions import FOREVER
from explorer_db.readers.neuron.ntff.expected_transfers import (
    SIGNAL_BYTES,
    ExpectedTransfers,
    NeffTransfers,
)
from explorer_db.readers.neuron.ntff.instructions import ExecutedInstructions
from explorer_db.readers.neuron.ntff.packets import Packets, PacketStream
from explorer_db.readers.neuron.ntff.queues import LANES
from explorer_db.readers.neuron.ntff.slots import NOT_FOUND
from explorer_db.readers.neuron.ntff.spill import Place
from explorer_db.readers.neuron.programs import Integers

_SIGNAL_CRC = 0x75E5
_WORD_BYTES = 8


class _LaneCounter:
    """Running totals for each lane, across slices, that start anew with each execution."""

    def __init__(self) -> None:
        self._execution = np.full(LANES, -1)
        self._total = np.zeros(LANES, np.int64)

    def before(self, found: Packets, amount: Integers) -> Integers:
        """Return the total up to each packet, without its own amount."""
        lane, ends = found.lane, np.cumsum(found.length)
        totals = np.cumsum(amount)
        totals -= amount
        carried = np.where(self._execution[lane] == found.execution, self._total[lane], 0)
        totals += found.each(carried - totals[ends - found.length])
        last = np.cumsum(group_starts(lane)[1]) - 1
        self._execution[lane[last]] = found.execution[last]
        self._total[lane[last]] = totals[ends[last] - 1] + amount[ends[last] - 1]
        return totals


class PacketGroups:
    """A plan, held against the DMA stream. Each array ends with an entry for "no transfer".

    A transfer has `passed` if its queue had exactly the expected packets in that execution, and if
    its own bytes are those of its instruction or of the NEFF.
    """

    def __init__(self, decoder: CoreDecoder, stream: PacketStream, plan: ExpectedTransfers) -> None:
        self.plan = plan
        self._stream = stream
        self._placed: list[Place] = []
        self.size = np.zeros(len(plan) + 1, np.int64)
        self.start = np.full(len(plan) + 1, FOREVER)
        self.end = np.full(len(plan) + 1, -FOREVER)
        self.passed = np.zeros(len(plan) + 1, bool)
        if len(plan):
            self._check(decoder)

    def transfers(self, index: int, count: int) -> Integers:
        """Return the transfer, passed or not, of each of a slice's packets, or NOT_FOUND."""
        if not len(self.plan):
            return np.full(count, NOT_FOUND)
        return self._stream.spill.read(self._placed[index])[0].astype(np.int64)

    def _place(self) -> Iterator[tuple[Packets, Integers, Integers, Integers]]:
        """Yield packets, their transfers, what they add to the count, and the groups of runs."""
        plan, counter = self.plan, _LaneCounter()
        for found in map(self._stream.read, self._stream.slices()):
            dynamic = self._stream.queues.is_dynamic[found.queue]
            amount = self._amounts(found, found.each(~dynamic))
            turn = counter.before(found, amount)
            group = plan.group_of(found.queue, found.execution)
            static = ~dynamic & (group != NOT_FOUND)
            at = np.flatnonzero(found.each(static))
            queue, lane = (np.repeat(x, found.length * static) for x in (found.queue, found.lane))
            turn[at] = plan.static_turn(queue, lane, turn[at])
            turns = np.where(group == NOT_FOUND, 0, plan.group_size[group])
            misfits = (turn == NOT_FOUND) | (turn >= found.each(turns))
            turn += found.each(plan.group_first[group])
            turn[misfits] = NOT_FOUND
            yield found, turn, amount, group

    def _amounts(self, found: Packets, is_static: NDArray[np.bool_]) -> Integers:
        amount = (found.size == SIGNAL_BYTES) & (found.crc == _SIGNAL_CRC) | is_static
        if (by_signals := self.plan.by_signals[found.queue]).any():
            # A static queue may send its signal with the last data, which mostly fills whole words.
            ends_share = found.size % _WORD_BYTES == SIGNAL_BYTES
            amount = np.where(found.each(by_signals), ends_share, amount)
        if (by_bytes := self.plan.by_bytes[found.queue]).any():
            amount = np.where(found.each(by_bytes), found.size, amount)
        return np.asarray(amount, np.int64)

    def _check(self, decoder: CoreDecoder) -> None:
        plan, expected = self.plan, self.plan.expected
        amounts = np.zeros(len(plan) + 1, np.int64)
        spoiled = np.zeros(len(plan.group_first) + 1, bool)
        placed = prefetch(self._place()) if decoder.threads > 1 else self._place()
        for found, transfer, amount, group in placed:
            self._placed.append(self._stream.spill.write(transfer.astype(np.int32)))
            firsts = np.cumsum(found.length) - found.length
            spoiled[group[np.minimum.reduceat(transfer, firsts) == NOT_FOUND]] = True
            np.add.at(amounts, transfer, amount)
            np.add.at(self.size, transfer, found.size.astype(np.int64))
            np.minimum.at(self.start, transfer, found.start)
            np.maximum.at(self.end, transfer, found.end)
        size = self.size[:-1]
        size -= SIGNAL_BYTES * expected.signals
        whole = np.logical_and.reduceat(amounts[:-1] == expected.amount, plan.group_first)
        right = np.where(expected.size == NOT_FOUND, size >= 0, size == expected.size)
        self.passed[:-1] = np.repeat(whole & ~spoiled[:-1], plan.group_size) & right


def group_packets(
    decoder: CoreDecoder,
    stream: PacketStream,
    descriptions: NeffTransfers,
    triggers: ExecutedInstructions,
) -> PacketGroups:
    """Group by counts of packets. Where that fails, group a static queue again by its bytes.

    Without the NEFF those are not known, so it is cut at its signals.
    """
    queues = stream.queues
    first = PacketGroups(
        decoder, stream, ExpectedTransfers(decoder, queues, descriptions, triggers)
    )
    queue, sized = first.plan.queue, first.plan.expected.size != NOT_FOUND
    skipped = decoder.container.skipped
    is_read = ~np.isin(first.plan.expected.execution, skipped)
    failed = set(np.unique(queue[is_read & ~queues.is_dynamic[queue]]).tolist())
    failed -= set(np.unique(queue[first.passed[:-1]]).tolist())
    if not failed:
        return first
    if len(skipped):
        raise PartialReadError("How a static queue is grouped depends on all executions.")
    unsized = failed.intersection(np.unique(queue[~sized]).tolist())
    plan = ExpectedTransfers(decoder, queues, descriptions, triggers, failed - unsized, unsized)
    return PacketGroups(decoder, stream, plan)
