"""The steps of an execution: its instructions, then its transfers, each in order of start."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.common.arrays import coded, flags, to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.execution import Execution
from explorer_db.computed.causal.rows import read_rows

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

NONE = -1
"""In place of an index or a number."""
DMA_OPCODES = ("DMA_DIRECT2D", "DMA_INDIRECT", "DMA_TRANSPOSE", "DMA_GATHER_TRANSPOSE")
WAITS = ("EVENT_SEMAPHORE", "DRAIN")
"""Their recorded span is mostly waiting, so each counts as an instant at its end."""


@dataclass(frozen=True)
class Labels:
    """A column of text, as indexes into `names`, of which the first is None."""

    codes: NDArray[np.int32]
    names: list[str | None]

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Labels":
        """Encode a column."""
        if column.null_count == len(column):
            return cls(np.zeros(len(column), np.int32), [None])
        encoded = column.cast(pa.string()).dictionary_encode().combine_chunks()
        codes = to_numpy(encoded.indices, missing=NONE) + 1
        return cls(codes.astype(np.int32), [None, *encoded.dictionary.to_pylist()])

    def among(self, names: Collection[str | None]) -> Flags:
        """Tell which rows have one of these names."""
        return self.where(lambda name: name in names, none=None in names)

    def where(self, test: Callable[[str], object], *, none: bool = False) -> Flags:
        """Tell which rows have a name that passes a test."""
        return np.array([none if n is None else bool(test(n)) for n in self.names])[self.codes]

    def inherited(self, parent: Integers) -> "Labels":
        """Give each row that has a parent the parent's name."""
        return Labels(np.where(parent == NONE, self.codes, self.codes[parent]), self.names)

    def column(self) -> pa.Array:
        """Return the text."""
        return coded(self.codes, self.names)


def find(keys: Integers, wanted: Integers) -> Integers:
    """Return the index of each wanted value among the keys, or NONE."""
    if not len(keys):
        return np.full(len(wanted), NONE)
    order = np.argsort(keys, kind="stable")
    at = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[at] == wanted, at, NONE)


class Steps:
    """Parallel arrays. A transfer has the line and layer of its `trigger`.

    `time` is when the graph takes a step to begin, and `length` how long it lasts from then. A
    transfer stands for its completion, and its packets are nodes of their own.
    """

    def __init__(self, trace: TraceTables, execution: Execution) -> None:
        rows = read_rows(trace, execution, DMA_OPCODES)
        self.packets = rows.packets
        """SQL for a table of the transfers' packets."""
        self.instructions = int(rows.instructions.num_rows)
        self._parts = [rows.instructions, rows.transfers]
        del rows
        texts = ("unit", "opcode", "source_line", "layer", "dtype", "queue_type", "tensor")
        self._labels = {name: Labels.of(self._column(name)) for name in texts}
        # A batch from DuckDB is freed only as a whole, so the other columns are copied.
        self._parts = [
            part.select([name for name in part.column_names if name not in texts]).combine_chunks()
            for part in self._parts
        ]
        self.execution = execution
        self.is_transfer = self.flags("is_transfer")
        self.id, self.core = self.numbers("id"), self.numbers("core")
        self.start, self.end = self.numbers("start_ts"), self.numbers("end_ts")
        self.unit, self.opcode = self._labels["unit"], self._labels["opcode"]
        self.dtype, self.queue_type = self._labels["dtype"], self._labels["queue_type"]
        wanted = self.numbers("trigger_id")
        self.trigger = np.where(wanted == NONE, NONE, find(self.id[: self.instructions], wanted))
        self.transfer = np.full(len(self), NONE)
        """What a trigger starts: the last, if there are several."""
        started = np.flatnonzero(self.trigger != NONE)
        self.transfer[self.trigger[started]] = started
        self.tensor = self._labels["tensor"].inherited(self.transfer)
        self.source_line = self._labels["source_line"].inherited(self.trigger)
        self.layer = self._labels["layer"].inherited(self.trigger)
        self.time = np.where(self.is_transfer | self.opcode.among(WAITS), self.end, self.start)
        self._unqueue()
        self.length = self.end - self.time

    def __len__(self) -> int:
        return sum(int(part.num_rows) for part in self._parts)

    def numbers(self, column: str) -> Integers:
        """Return a column of instructions.sql or transfers.sql, with NONE for NULL."""
        return to_numpy(self._column(column), missing=NONE)

    def flags(self, column: str) -> Flags:
        """Return a column of instructions.sql or transfers.sql, with false for NULL."""
        return flags(self._column(column))

    @cached_property
    def is_kernel(self) -> Flags:
        """The kernel's own steps, the last of which ends its window. Idle cores have none."""
        own = ~self.flags("is_runtime") & ~self.opcode.among(["SET_ORDERING_MODE"]) & self.in_window
        working = own & ~self.opcode.among([*WAITS, "NOP", "NOTIFY", "ACT_TABLE_LOAD"])
        return own & np.isin(self.core, self.core[working]) if working.any() else own

    @cached_property
    def in_window(self) -> Flags:
        """The steps within the kernel's window, whoever wrote them."""
        start, end = self.window
        return (self.start >= start) & (self.start <= end)

    @property
    def window(self) -> tuple[int, int]:
        """The kernel's window, or the whole execution if that is unknown."""
        run = self.execution
        if run.kernel_start is None or run.kernel_end is None:
            return run.start, run.end
        return run.kernel_start, run.kernel_end

    def _column(self, name: str) -> pa.ChunkedArray:
        kind = next(part[name].type for part in self._parts if name in part.column_names)
        chunks = (
            part[name].cast(kind).chunks
            if name in part.column_names
            else [pa.nulls(part.num_rows, kind)]
            for part in self._parts
        )
        return pa.chunked_array([chunk for own in chunks for chunk in own], kind)

    def _unqueue(self) -> None:
        """GpSimd makes descriptors for one transfer at a time, but stamps those that queue too."""
        queued = self.unit.among(["GpSimd"]) & self.opcode.among(DMA_OPCODES)
        for core in np.unique(self.core[queued]):
            own = np.flatnonzero(queued & (self.core == core))
            begun = np.maximum(self.start[own[1:]], self.end[own[:-1]])
            self.time[own[1:]] = np.minimum(begun, self.end[own[1:]])
