"""A core's DMA tables: packets, grouped into transfers wherever counts and bytes bear that out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from explorer_db.common.arrays import coded, gathered, table_of, to_arrow
from explorer_db.common.issues import Issue
from explorer_db.readers.base import Batch
from explorer_db.readers.neuron.ntff.container import SLICE_RECORDS
from explorer_db.readers.neuron.ntff.core_decoder import CoreDecoder
from explorer_db.readers.neuron.ntff.expected_transfers import NeffTransfers
from explorer_db.readers.neuron.ntff.flow import DYNAMIC_TRIGGER, STATIC_TRIGGER, flow_rows
from explorer_db.readers.neuron.ntff.instructions import ExecutedInstructions
from explorer_db.readers.neuron.ntff.packet_groups import group_packets
from explorer_db.readers.neuron.ntff.packets import LaneCounter, Packets, packets
from explorer_db.readers.neuron.ntff.queues import NAMELESS, Queues, display_name
from explorer_db.readers.neuron.ntff.slots import NOT_FOUND
from explorer_db.readers.neuron.programs import Integers


class Dma:
    """Reads the stream twice: a packet can name its transfer only once that has been checked."""

    def __init__(
        self, decoder: CoreDecoder, descriptions: NeffTransfers, triggers: ExecutedInstructions
    ) -> None:
        self._decoder = decoder
        self._descriptions = descriptions
        self._queues = queues = Queues(decoder.core)
        self._groups = group_packets(decoder, queues, descriptions, triggers)
        self._plan = self._groups.plan
        self._id = np.zeros(len(self._plan) + 1, np.int64)

    def tables(self) -> Iterator[Batch | Issue]:
        """Yield DmaPacketAggregated with its edges, and DmaPacket."""
        yield from self._transfers()
        issues: list[Issue] = []
        counter = LaneCounter()
        ungrouped = 0
        for found in packets(self._decoder, self._queues, issues, counted=True):
            transfer = self._groups.transfers(found, counter)
            ungrouped += int(np.count_nonzero((transfer == NOT_FOUND) & (found.queue >= NAMELESS)))
            self._add_up(found)
            yield self._packet_rows(found, transfer)
        yield from issues
        self._decoder.totals.sums["ungrouped",] += ungrouped
        message = (
            "Packets do not add up to the transfers that were expected, "
            "so they are in DmaPacket but in no row of DmaPacketAggregated."
        )
        yield Issue("ungrouped_packets", "info", message, ungrouped, "DmaPacketAggregated")

    def _transfers(self) -> Iterator[Batch]:
        decoder, plan, totals = self._decoder, self._plan, self._decoder.totals
        groups, passed = self._groups, np.flatnonzero(self._groups.passed)
        passed = passed[np.argsort(groups.start[passed], kind="stable")]
        self._id[passed] = totals.new_ids(len(passed))
        for first in range(0, len(passed), SLICE_RECORDS):
            at = passed[first : first + SLICE_RECORDS]
            start, end, size = groups.start[at], groups.end[at], groups.size[at]
            totals.sums["transfers",] += len(at)
            totals.sums["transfer_bytes",] += int(size.sum())
            totals.sums["transfer_time",] += int((end - start).sum())

            columns = self._shared_columns(plan.queue[at], start, end, size)
            row, block = plan.expected.row[at], plan.expected.block[at]
            if self._descriptions.rows:
                for name, values in gathered(self._descriptions.rows, row).items():
                    if name == "read_bytes":  # A cast reads more or fewer bytes than it writes.
                        columns[name] = pc.coalesce(values, to_arrow(size))
                    columns.setdefault(name, values)
            is_numbered = (block != NOT_FOUND) & (
                block < 2**31
            )  # The column has 32 bits and a sign.
            columns |= {"id": self._id[at], "block_id": to_arrow(block, is_numbered)}

            has_trigger = plan.expected.trigger[at] != NOT_FOUND
            if has_trigger.any():
                ran = plan.triggers[plan.expected.trigger[at]]
                span = decoder.span(ran.start, ran.end)
                columns["trigger"] = to_arrow(span["start_ts"], has_trigger)
                gaps = (decoder.ns(start) - span["end_ts"])[has_trigger]
                ids = ran.id[has_trigger], self._id[at][has_trigger]
                is_dynamic = np.array([each.is_dynamic for each in self._queues.sets])
                kind = np.where(is_dynamic, DYNAMIC_TRIGGER, STATIC_TRIGGER)[plan.queue[at]]
                yield flow_rows(*ids, "DmaPacketAggregated", kind[has_trigger], gaps)
            yield Batch("DmaPacketAggregated", table_of(columns))

    def _packet_rows(self, found: Packets, transfer: Integers) -> Batch:
        at = found.order
        transfer = transfer[at]
        columns = self._shared_columns(
            found.queue[at], found.start[at], found.end[at], found.size[at]
        )
        columns |= {
            "id": self._decoder.totals.new_ids(len(at)),
            "packet_idx": found.number[at],
            "packet_aggregation_id": to_arrow(self._id[transfer], transfer != NOT_FOUND),
            "engine_idx": (found.lane[at] >> 4) + self._first_engine(),
            "crc": found.crc[at],
        }
        if self._descriptions.rows and len(self._plan):
            row = np.where(transfer == NOT_FOUND, NOT_FOUND, self._plan.expected.row[transfer])
            columns |= gathered(self._descriptions.rows.select(["variable", "spill_type"]), row)
        return Batch("DmaPacket", table_of(columns))

    def _first_engine(self) -> int:
        """A core that lists no queue has the engines of its pair, 32 to a pair of cores."""
        listed = self._queues.first_engine
        return self._decoder.core.first_part.nc_idx // 2 * 32 if listed is None else listed

    def _shared_columns(
        self, queue: Integers, start: Integers, end: Integers, size: Integers
    ) -> dict[str, Any]:
        sets = self._queues.sets
        rate = size * 1e12 / np.maximum(end - start, 1)
        return self._decoder.span(start, end) | {
            "pcore_idx": np.full(len(size), self._decoder.core.pcore_idx),
            "queue_idx": np.array([each.idx for each in sets])[queue],
            "queue_name": coded(queue, [each.name and display_name(each.name) for each in sets]),
            "queue_type": coded(queue, [each.type for each in sets]),
            "read_bytes": size,
            "write_bytes": size,
            "transfer_bytes": size,
            "throughput": to_arrow(rate.round(), end > start),
        }

    def _add_up(self, found: Packets) -> None:
        totals = self._decoder.totals
        for number in np.flatnonzero(np.bincount(found.queue)).tolist():
            own, queue = found.queue == number, self._queues.sets[number]
            start, end = found.start[own], found.end[own]
            kind = queue.type if queue.is_dynamic else "static"
            totals.sums["packets", kind] += len(start)
            totals.sums["packet_bytes", kind] += int(found.size[own].sum())
            totals.sums["packet_time", kind] += int((end - start).sum())
            label = ("dma", kind, self._decoder.core.pcore_idx, queue.idx, queue.type)
            totals.intervals.add(label, start, end)
        totals.work_bounds += [int(found.start.min()), int(found.end.max())]
