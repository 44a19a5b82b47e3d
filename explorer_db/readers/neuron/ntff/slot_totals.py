"""Adds up how often and for how long a core's slots ran."""

import numpy as np

from explorer_db.readers.neuron.ntff.begin_end import group_starts
from explorer_db.readers.neuron.ntff.core_decoder import CoreDecoder
from explorer_db.readers.neuron.ntff.executions import FOREVER
from explorer_db.readers.neuron.ntff.instructions import ExecutedInstructions
from explorer_db.readers.neuron.ntff.slots import EVENT_SEMAPHORE, ProgramSection
from explorer_db.readers.neuron.programs import ExecutedSlots

MAX_LISTED = 250_000
"""Past this many instructions a core, the hierarchy tables do without their lists of intervals."""

# NOP, SET_ORDERING_MODE, EVENT_SEMAPHORE and its RANGE_CLEAR, NOTIFY, COMPARE_BRANCH, DRAIN, WRITE,
# TENSOR_LOAD and MODIFY_POOL_CONFIG: what the vendor leaves out of total_exec_time.
_SETUP = (0xA4, 0xB1, 0xA0, 0xB0, 0xA6, 0xA9, 0xA2, 0xA5, 0xAA, 0x95)


class SlotTotals:
    """The counts and bounds of each slot. Times by engine and opcode go to the trace's totals."""

    def __init__(self, decoder: CoreDecoder) -> None:
        self.decoder = decoder
        slots = decoder.slots
        self.counts = np.zeros(len(slots), np.int64)
        self.first_start = np.full(len(slots), FOREVER)
        self.last_end = np.full(len(slots), -FOREVER)
        self._kind = (slots.engine << 8 | slots.opcode).astype(np.uint16)
        self._listed: list[ExecutedInstructions] | None = []

    def add(self, ran: ExecutedInstructions) -> None:
        """Count more instructions."""
        np.add.at(self.counts, ran.slot, 1)
        np.minimum.at(self.first_start, ran.slot, ran.start)
        np.maximum.at(self.last_end, ran.slot, ran.end)
        if self._listed is not None:
            self._listed.append(ran)
            self._listed = self._listed if sum(map(len, self._listed)) <= MAX_LISTED else None

        totals = self.decoder.totals
        order = np.argsort(self._kind[ran.slot], kind="stable")
        kinds = self._kind[ran.slot[order]].astype(np.int64)
        starts, ends = ran.start[order], ran.end[order]
        working = kinds & 0xFF != EVENT_SEMAPHORE
        for first, length in zip(*group_starts(kinds), strict=True):
            engine, opcode = divmod(int(kinds[first]), 256)
            start, end = starts[first : first + length], ends[first : first + length]
            totals.sums["count", engine, opcode] += int(length)
            totals.sums["time", engine, opcode] += int((end - start).sum())
            totals.intervals.add(("opcode", engine, opcode), start, end)
            if opcode not in _SETUP:
                totals.work_bounds += [int(start.min()), int(end.max())]
        for engine in np.unique(kinds >> 8).tolist():
            own = working & (kinds >> 8 == engine)
            label = ("engine", engine, self.decoder.core.pcore_idx)
            totals.intervals.add(label, starts[own], ends[own])
        totals.last_time = max(totals.last_time, int(ran.end.max()))

    def executed(self, part: ProgramSection) -> ExecutedSlots:
        """Return how one model's slots ran."""
        decoder, own = self.decoder, slice(part.first, part.first + part.count)
        events = None
        if self._listed is not None:
            ran = ExecutedInstructions.joined(self._listed)
            ran = ran[np.flatnonzero((ran.slot >= own.start) & (ran.slot < own.stop))]
            span = decoder.span(ran.start, ran.end)
            events = (ran.slot - part.first, span["start_ts"], span["end_ts"])
        return ExecutedSlots(
            decoder.core.pcore_idx,
            decoder.slots.columns[own],
            self.counts[own],
            decoder.ns(self.first_start[own]),
            decoder.ns(self.last_end[own]),
            events,
        )
