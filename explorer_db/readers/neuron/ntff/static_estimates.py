"""Estimates the HBM bytes of static transfers from their packets, where the NEFF is missing."""

from collections.abc import Iterator

import numpy as np

from explorer_db.common.issues import Issue
from explorer_db.readers.base import PartialReadError
from explorer_db.readers.filters import DMA_TABLES
from explorer_db.readers.neuron.ntff.core_decoder import CoreDecoder
from explorer_db.readers.neuron.ntff.expected_transfers import NeffTransfers
from explorer_db.readers.neuron.ntff.instructions import ExecutedInstructions
from explorer_db.readers.neuron.ntff.packet_groups import group_packets
from explorer_db.readers.neuron.ntff.packets import PacketStream
from explorer_db.readers.neuron.ntff.queues import QueueSet
from explorer_db.readers.neuron.programs import ENGINES


def estimate_static(
    decoder: CoreDecoder, stream: PacketStream, descriptions: NeffTransfers
) -> Iterator[Issue]:
    """Give each trigger whose bytes are unknown those that its transfer was seen to move.

    The trace has no addresses for these, so each is taken to have one end in HBM. This reads the
    DMA stream, and must come before the rows of Instruction are made.
    """
    slots = decoder.slots
    unsized = np.append(slots.awaits_estimate, False)
    if not unsized.any() or not decoder.filters.wants(*DMA_TABLES):
        return
    if len(decoder.container.skipped):
        raise PartialReadError("The estimates depend on all executions.")
    groups = group_packets(decoder, stream, descriptions, ExecutedInstructions.joined([]))
    slot = descriptions.slot[groups.plan.expected.row]
    found = np.flatnonzero(groups.passed[:-1] & unsized[slot])
    stores = np.array([_stores(queue) for queue in stream.queues.sets])[groups.plan.queue[found]]
    slots.estimate_hbm(slot[found], groups.size[found], stores)
    message = (
        "Without the NEFF, the HBM bytes of static DMA are estimated from its packets, and whether "
        "they are read or written from its queue. So are the totals and MBU that include them."
    )
    yield Issue("estimated_hbm_bytes", "info", message, len(found))


def _stores(queue: QueueSet) -> bool:
    """The compiler loads through most queues, and stores through the I/O queue of GpSimd."""
    return queue.type == "output" or (queue.type, queue.owner) == ("input", ENGINES.index("GpSimd"))
