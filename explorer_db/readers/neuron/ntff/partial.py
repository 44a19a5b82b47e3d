"""Reads only the executions that a window touches, where that gives the rows of a whole read."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Stream
from explorer_db.common.issues import Issue
from explorer_db.definitions.window import Window
from explorer_db.io.files import InputFile
from explorer_db.readers.base import Batch, Item, PartialReadError
from explorer_db.readers.neuron.ntff.clocks import PS_PER_NS, count_picoseconds
from explorer_db.readers.neuron.ntff.container import RECORD_BYTES, Container, Records
from explorer_db.readers.neuron.ntff.core_decoder import EARLIER_LOST, LATER_LOST, TABLES
from explorer_db.readers.neuron.ntff.cores import (
    DMA,
    INSTRUCTIONS,
    SEMAPHORES,
    PhysicalCore,
    physical_cores,
)
from explorer_db.readers.neuron.ntff.executions import Executions, listed_executions
from explorer_db.readers.neuron.ntff.lane_pairs import lane_balances
from explorer_db.readers.neuron.ntff.queues import LANES
from explorer_db.readers.neuron.programs import Integers

MAX_SHARE = 0.5
"""For more of the executions than this, a whole read is worth its time: it serves every window."""

# The streams that are cut, and the flags of a loss in each. The others are small, and read whole.
_LOSS_FLAGS = {
    INSTRUCTIONS: EARLIER_LOST | LATER_LOST,
    DMA: EARLIER_LOST | LATER_LOST,
    SEMAPHORES: EARLIER_LOST,
}


class PartialContainer(Container):
    """An NTFF whose slices lack the records of the `skipped` executions.

    Time is cut into segments, midway between executions, which are kept and skipped in turn.
    Streams are not in order of time, so one pass over them finds the slices to read again.
    """

    def __init__(self, file: InputFile, scratch: Path, window: Window) -> None:
        if file.gzipped:
            raise PartialReadError("The file is compressed.")
        super().__init__(file, scratch)
        runs, _ = listed_executions(self.root)
        if runs is None or (runs.start[1:] <= runs.end[:-1]).any():
            raise PartialReadError("The file lists no executions that lie apart.")
        self._wanted = wanted = _wanted(runs, window)
        if wanted.mean() > MAX_SHARE:
            raise PartialReadError("Most executions are needed.")
        self.skipped = np.flatnonzero(~wanted)
        after = np.flatnonzero(wanted[1:] != wanted[:-1]) + 1
        self._cuts = ((runs.end[after - 1] + runs.start[after] + 1) // 2).astype(np.uint64)
        self._is_kept = wanted[np.append(0, after)]
        self._kept: dict[int, list[tuple[int, int, int]]] = {}
        """By a stream's offset: the offset, size and kept bytes of each slice that has some."""
        self._cores = physical_cores(self.root, file.shown)
        for core in self._cores:
            self._scan(core)

    def slices(self, streams: Sequence[Stream], *, counted: bool = True) -> Iterator[Records]:
        """Yield the records that are kept, in order."""
        for stream in streams:
            if not self._is_cut(stream):
                yield from super().slices([stream], counted=counted)
                continue
            for offset, size, _ in self._kept[stream.offset]:
                records = self.records(offset, size)
                yield records[self._is_kept[self._segments(records.raw_time)]]

    def size(self, streams: Iterable[Stream]) -> int:
        """Return the bytes of the records that are kept."""
        return sum(
            sum(kept for *_, kept in self._kept[s.offset]) if self._is_cut(s) else s.size
            for s in streams
        )

    def checked(self, items: Generator[Item]) -> Generator[Item]:
        """Pass on what was decoded, unless only a whole read can tell what it means."""
        # Queries take a table without any row for one that was not recorded.
        empty = {
            TABLES[kind]
            for kind in (INSTRUCTIONS, DMA)
            if any(stream.size for core in self._cores for stream in core.streams(kind))
        }
        with closing(items):
            for item in items:
                if isinstance(item, Issue) and item.count and item.is_loss:
                    raise PartialReadError(item.message)
                if isinstance(item, Batch) and len(item.rows):
                    empty.discard(item.table)
                yield item
        if empty:
            raise PartialReadError(f"These executions have no rows of {min(empty)}.")
        message = (
            f"Decoding covered {self._wanted.sum():,} of {len(self._wanted):,} executions, so "
            "losses in the others may be unknown. The query `checks` reads them all."
        )
        yield Issue("filtered_executions", "info", message)

    def _is_cut(self, stream: Stream) -> bool:
        return bool(stream.size) and stream.offset in self._kept

    def _segments(self, times: NDArray[np.uint64]) -> Integers:
        return np.searchsorted(self._cuts, times, side="right")

    def _scan(self, core: PhysicalCore) -> None:
        """Packets pair by their order, so none may be under way at a cut, or have lost a record."""
        if not count_picoseconds([*core.engine_clocks, *core.clocks.dma, core.clocks.semaphores]):
            raise PartialReadError("The core's clocks differ.")
        balances = np.zeros((len(self._is_kept), LANES), np.int64)
        for kind in _LOSS_FLAGS:
            for stream in core.streams(kind):
                if stream.records or self._is_cut(stream):
                    raise PartialReadError("A stream has no run of its own.")
                if stream.size:
                    self._kept[stream.offset] = list(self._kept_slices(stream, balances))
        if balances.any():
            raise PartialReadError("Packets do not pair between the cuts.")

    def _kept_slices(self, stream: Stream, balances: Integers) -> Iterator[tuple[int, int, int]]:
        offset = stream.offset
        for records in super().slices([stream]):
            bounds = np.array([records.raw_time.min(), records.raw_time.max()])
            if not bounds[0] or np.bitwise_or.reduce(records.words) & _LOSS_FLAGS[stream.kind]:
                raise PartialReadError("Records are lost or blank.")
            first, last = self._segments(bounds)
            parts = {first: records}
            if first != last:
                segment = self._segments(records.raw_time)
                parts = {each: records[segment == each] for each in range(first, last + 1)}
            for each, part in parts.items() if stream.kind == DMA else ():
                balances[each] += lane_balances(part)
            size = len(records) * RECORD_BYTES
            if kept := sum(len(part) for each, part in parts.items() if self._is_kept[each]):
                yield offset, size, kept * RECORD_BYTES
            offset += size


def _wanted(runs: Executions, window: Window) -> NDArray[np.bool_]:
    """Choose the executions that a window touches, and the first of each other model.

    Queries tell 0 from unknown by whether any row of the trace has a figure, whatever the window.
    """
    start, end = ((times - runs.start[0]) // PS_PER_NS for times in (runs.start, runs.end))
    wanted = np.ones(len(runs), bool)
    if isinstance(execution := window.get("execution"), int):
        wanted &= np.arange(len(runs)) == execution
    if isinstance(start_ts := window.get("start_ts"), int):
        wanted &= end >= start_ts
    if isinstance(end_ts := window.get("end_ts"), int):
        wanted &= start <= end_ts
    models, first = np.unique(runs.model, return_index=True)
    wanted[first[~np.isin(models, runs.model[wanted])]] = True
    return wanted
