"""Decodes a core's DMA stream into packets."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from explorer_db.common.issues import Issue
from explorer_db.readers.neuron.ntff.begin_end import Pairer, group_starts
from explorer_db.readers.neuron.ntff.clocks import picoseconds
from explorer_db.readers.neuron.ntff.core_decoder import CoreDecoder
from explorer_db.readers.neuron.ntff.cores import DMA
from explorer_db.readers.neuron.ntff.queues import LANES, Queues
from explorer_db.readers.neuron.programs import Integers

MAX_KEPT_BYTES = 64 << 20
"""Of a stream whose packets are kept in memory, where they take about one and a half times that."""
_READ_BEGAN, _WRITE_ENDED = 1, 5


@dataclass(frozen=True)
class Packets:
    """Packets within executions, by lane and then in order. `order` sorts them as they started.

    `number` counts from the lane's first packet in the stream.
    """

    lane: Integers
    queue: Integers
    execution: Integers
    number: Integers
    start: Integers
    end: Integers
    size: Integers
    crc: Integers
    order: Integers


class LaneCounter:
    """Running totals for each lane, across slices, that start anew with each execution."""

    def __init__(self) -> None:
        self._execution = np.full(LANES, -1)
        self._total = np.zeros(LANES, np.int64)

    def before(self, lane: Integers, execution: Integers, amount: Integers) -> Integers:
        """Return the total up to each packet, without its own amount."""
        if not len(lane):
            return amount
        first, lengths = group_starts(lane, execution)
        earlier = np.cumsum(amount) - amount
        goes_on = self._execution[lane[first]] == execution[first]
        carried = np.where(goes_on, self._total[lane[first]], 0)
        totals: Integers = earlier + np.repeat(carried - earlier[first], lengths)
        last = np.cumsum(group_starts(lane)[1]) - 1
        self._execution[lane[last]] = execution[last]
        self._total[lane[last]] = totals[last] + amount[last]
        return totals


def packets(
    decoder: CoreDecoder, queues: Queues, issues: list[Issue], *, counted: bool
) -> Iterator[Packets]:
    """Yield the packets, and add what could not be decoded to `issues`.

    Only the last reading is `counted`. A short stream is decoded once, and kept until then.
    """
    size = sum(stream.size + len(stream.records) for stream in decoder.core.streams(DMA))
    if size > MAX_KEPT_BYTES:
        yield from _decoded(decoder, queues, issues, counted)
        return
    if DMA not in decoder.kept:
        lost: list[Issue] = []
        decoder.kept[DMA] = list(_decoded(decoder, queues, lost, True)), lost
    found, lost = decoder.kept.pop(DMA) if counted else decoder.kept[DMA]
    yield from found
    issues += lost


def _decoded(
    decoder: CoreDecoder, queues: Queues, issues: list[Issue], counted: bool
) -> Iterator[Packets]:
    executions, clocks = decoder.executions, decoder.core.clocks.dma
    pairer = Pairer(decoder.container.file.shown)
    numbers = LaneCounter()
    outside = reversed_ = 0
    for records in decoder.until_loss(DMA, issues, counted=counted):
        kind = records.b & 0xF
        records = records[(kind == _READ_BEGAN) | (kind == _WRITE_ENDED)]
        engine = records.a >> 24 & 0x1F
        pairs = pairer.feed(
            engine << 4 | records.b >> 4 & 0xF,
            records.b & 0xF == _READ_BEGAN,
            picoseconds(records.raw_time, clocks, engine % max(len(clocks), 1)),
            records.b >> 16 << 24 | records.a & 0xFFFFFF,
        )
        number = numbers.before(pairs.key, np.zeros_like(pairs.key), np.ones_like(pairs.key))
        execution = executions.holding(pairs.start, pairs.end)
        kept = (execution >= 0) & (pairs.end >= pairs.start)
        outside += int(np.count_nonzero(execution < 0))
        reversed_ += int(np.count_nonzero((execution >= 0) & ~kept))
        lane, execution, data = pairs.key[kept], execution[kept], pairs.end_data[kept]
        if len(lane):
            yield Packets(
                lane,
                queues.find(executions.model[execution], lane),
                execution,
                number[kept],
                pairs.start[kept],
                pairs.end[kept],
                data & 0xFFFFFF,
                data >> 24,
                (np.cumsum(kept) - 1)[pairs.order[kept[pairs.order]]],
            )
    alone = pairer.unpaired_times
    unpaired = int(np.count_nonzero(executions.holding(alone, alone) >= 0))
    what = "The records that begin and end packets do not pair"
    issues.append(decoder.loss(DMA, "unpaired_records", what, unpaired + reversed_))
    issues.append(decoder.outside(DMA, outside + len(alone) - unpaired))
