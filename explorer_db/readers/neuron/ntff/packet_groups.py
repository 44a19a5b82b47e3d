"""Gives each packet to an expected transfer, and keeps the transfers that add up."""

import numpy as np

from explorer_db.readers.neuron.ntff.core_decoder import CoreDecoder
from explorer_db.readers.neuron.ntff.executions import FOREVER
from explorer_db.readers.neuron.ntff.expected_transfers import (
    SIGNAL_BYTES,
    ExpectedTransfers,
    NeffTransfers,
)
from explorer_db.readers.neuron.ntff.instructions import ExecutedInstructions
from explorer_db.readers.neuron.ntff.packets import LaneCounter, Packets, packets
from explorer_db.readers.neuron.ntff.queues import Queues
from explorer_db.readers.neuron.ntff.slots import NOT_FOUND
from explorer_db.readers.neuron.programs import Integers

_SIGNAL_CRC = 0x75E5
_WORD_BYTES = 8


class PacketGroups:
    """A plan, held against the DMA stream. Each array ends with an entry for "no transfer".

    A transfer has `passed` if its queue had exactly the expected packets in that execution, and if
    its own bytes are those of its instruction or of the NEFF.
    """

    def __init__(self, decoder: CoreDecoder, queues: Queues, plan: ExpectedTransfers) -> None:
        self.plan = plan
        self._is_dynamic = queues.is_dynamic
        self.size = np.zeros(len(plan) + 1, np.int64)
        self.start = np.full(len(plan) + 1, FOREVER)
        self.end = np.full(len(plan) + 1, -FOREVER)
        self.passed = np.zeros(len(plan) + 1, bool)
        if len(plan):
            self._check(decoder, queues)

    def transfers(self, found: Packets, counter: LaneCounter) -> Integers:
        """Return each packet's transfer, or NOT_FOUND. `counter` lasts for one pass."""
        if not len(self.plan):
            return np.full(len(found.lane), NOT_FOUND)
        transfer = self._place(found, counter)[0]
        return np.where(self.passed[transfer], transfer, NOT_FOUND)

    def _place(self, found: Packets, counter: LaneCounter) -> tuple[Integers, Integers, Integers]:
        """Return each packet's transfer and group, or NOT_FOUND, and what it adds to the count."""
        plan, dynamic = self.plan, self._is_dynamic[found.queue]
        signals = (found.size == SIGNAL_BYTES) & (found.crc == _SIGNAL_CRC)
        # A static queue may send its signal with the last data, which mostly fills whole words.
        ends_share = found.size % _WORD_BYTES == SIGNAL_BYTES
        is_counted = np.where(plan.by_signals[found.queue], ends_share, signals | ~dynamic)
        amount = np.where(plan.by_bytes[found.queue], found.size, is_counted)
        turn = counter.before(found.lane, found.execution, amount)
        static = np.flatnonzero(~dynamic)
        turn[static] = plan.static_turn(found.queue[static], found.lane[static], turn[static])
        group = plan.group_of(found.queue, found.execution)
        fits = (group != NOT_FOUND) & (turn != NOT_FOUND) & (turn < plan.group_size[group])
        return np.where(fits, plan.group_first[group] + turn, NOT_FOUND), group, amount

    def _check(self, decoder: CoreDecoder, queues: Queues) -> None:
        plan, expected = self.plan, self.plan.expected
        amounts = np.zeros(len(plan) + 1, np.int64)
        spoiled = np.zeros(len(plan.group_first) + 1, bool)
        counter = LaneCounter()
        for found in packets(decoder, queues, [], counted=False):
            transfer, group, amount = self._place(found, counter)
            spoiled[group[transfer == NOT_FOUND]] = True
            np.add.at(amounts, transfer, amount)
            np.add.at(self.size, transfer, found.size)
            np.minimum.at(self.start, transfer, found.start)
            np.maximum.at(self.end, transfer, found.end)
        size = self.size[:-1]
        size -= SIGNAL_BYTES * expected.signals
        whole = np.logical_and.reduceat(amounts[:-1] == expected.amount, plan.group_first)
        right = np.where(expected.size == NOT_FOUND, size >= 0, size == expected.size)
        self.passed[:-1] = np.repeat(whole & ~spoiled[:-1], plan.group_size) & right


def group_packets(
    decoder: CoreDecoder,
    queues: Queues,
    descriptions: NeffTransfers,
    triggers: ExecutedInstructions,
) -> PacketGroups:
    """Group by counts of packets. Where that fails, group a static queue again by its bytes.

    Without the NEFF those are not known, so it is cut at its signals.
    """
    first = PacketGroups(
        decoder, queues, ExpectedTransfers(decoder, queues, descriptions, triggers)
    )
    queue, sized = first.plan.queue, first.plan.expected.size != NOT_FOUND
    failed = set(np.unique(queue[~queues.is_dynamic[queue]]).tolist())
    failed -= set(np.unique(queue[first.passed[:-1]]).tolist())
    if not failed:
        return first
    unsized = failed.intersection(np.unique(queue[~sized]).tolist())
    plan = ExpectedTransfers(decoder, queues, descriptions, triggers, failed - unsized, unsized)
    return PacketGroups(decoder, queues, plan)
