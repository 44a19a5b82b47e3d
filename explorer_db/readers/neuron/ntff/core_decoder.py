"""What the decoders of one core's streams share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from explorer_db.common.issues import Issue
from explorer_db.readers.filters import Filters
from explorer_db.readers.neuron.ntff.clocks import PS_PER_NS
from explorer_db.readers.neuron.ntff.container import (
    RECORD_BYTES,
    Container,
    Records,
    export_advice,
)
from explorer_db.readers.neuron.ntff.cores import (
    DMA,
    ERRORS,
    INSTRUCTIONS,
    SEMAPHORES,
    THROTTLING,
    PhysicalCore,
)
from explorer_db.readers.neuron.ntff.executions import Executions
from explorer_db.readers.neuron.ntff.interval_union import IntervalUnion
from explorer_db.readers.neuron.ntff.shared_rows import Layout
from explorer_db.readers.neuron.ntff.slots import Slots
from explorer_db.readers.neuron.programs import Integers

EARLIER_LOST, LATER_LOST = 1 << 29, 1 << 30

TABLES = {
    INSTRUCTIONS: "Instruction",
    SEMAPHORES: "SemaphoreUpdate",
    ERRORS: "Error",
    DMA: "DmaPacket",
    THROTTLING: "Throttle",
}
"""The table that each kind of stream fills."""


@dataclass
class Totals:
    """What the cores of a trace add up to. Times are picoseconds.

    `incomplete` has the kinds of stream that lost records, whose totals would be too small.
    """

    intervals: IntervalUnion
    sums: Counter[tuple[object, ...]] = field(default_factory=Counter)
    incomplete: set[int] = field(default_factory=set)
    work_bounds: list[int] = field(default_factory=list)
    last_time: int = 0
    ids_given: int = 0

    def new_ids(self, count: int) -> Integers:
        """Give out ids, which no two rows of a trace share, whatever their tables."""
        self.ids_given += count
        return np.arange(self.ids_given - count, self.ids_given) + 1


@dataclass(frozen=True)
class CoreDecoder:
    """One core of a trace whose times count from `zero`."""

    container: Container
    core: PhysicalCore
    slots: Slots
    executions: Executions
    zero: int
    totals: Totals
    filters: Filters
    layout: Layout
    threads: int

    def ns(self, time: Integers) -> Integers:
        """Return times as the tables have them."""
        return (time - self.zero) // PS_PER_NS

    def span(self, start: Integers, end: Integers) -> dict[str, Integers]:
        """Return the columns of a span. Like the vendor, cut its start and its length apart."""
        start_ts, duration = self.ns(start), (end - start) // PS_PER_NS
        return {"start_ts": start_ts, "end_ts": start_ts + duration, "duration_ns": duration}

    def outside(self, kind: int, count: int) -> Issue:
        """Report what was recorded before, between or after the executions."""
        message = "Set-up work outside the executions is left out, as the vendor's tools leave it."
        return Issue("outside_execution", "info", message, count, TABLES[kind])

    def loss(self, kind: int, code: str, what: str, count: int) -> Issue:
        """Report rows that are left out, which makes the stream's totals unknown."""
        if count:
            self.totals.incomplete.add(kind)
        message = f"{what}, so {TABLES[kind]} lacks rows. {export_advice(self.container.file)}"
        return Issue(
            code, "error", message, count, f"core {self.core.pcore_idx}", loses_events=True
        )

    def unwritten(self, kind: int, count: int) -> Issue:
        """Report the records that are left out because the file has zeros in place of some."""
        if count:
            self.totals.incomplete.add(kind)
        message = (
            f"The file has zeros in place of records, so {TABLES[kind]} lacks rows. "
            "Copy it again once it is complete."
        )
        place = f"core {self.core.pcore_idx}"
        return Issue("blank_records", "error", message, count, place, loses_events=True)

    def until_loss(self, kind: int, issues: list[Issue], *, counted: bool) -> Iterator[Records]:
        """Yield a stream up to its first gap, after which pairing by order would drift."""
        streams = self.core.streams(kind)
        left = sum(stream.size + len(stream.records) for stream in streams) // RECORD_BYTES
        for records in self.container.slices(streams, counted=counted):
            if len(gaps := _gaps(records)):
                yield records[: gaps[0]]
                what = "The hardware lost records, and those after the gap cannot be paired"
                left -= int(gaps[0])
                issues.append(
                    self.unwritten(kind, left)
                    if records.blank[gaps[0]]
                    else self.loss(kind, "lost_records", what, left)
                )
                return
            left -= len(records)
            yield records
        for size in self.container.root.buffer_sizes:
            if any(
                (s.block, s.kind, s.size) == (size.block, size.kind, size.bytes) for s in streams
            ):
                issues.append(self.loss(kind, "lost_records", "The capture's buffer filled up", 1))


def _gaps(records: Records) -> Integers:
    """Return the records that are blank or tell of a loss. Most slices have none."""
    lost = EARLIER_LOST | LATER_LOST
    if not np.bitwise_or.reduce(records.words) & lost and records.raw_time.min():
        return np.empty(0, np.int64)
    return np.flatnonzero((records.words & lost != 0) | records.blank)
