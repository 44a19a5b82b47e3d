"""The transfers that a core should have made, by its queue lists and the instructions that ran."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from explorer_db.common.arrays import coded, to_numpy
from explorer_db.readers.neuron.ntff.container import RECORD_BYTES
from explorer_db.readers.neuron.ntff.core_decoder import CoreDecoder
from explorer_db.readers.neuron.ntff.cores import DMA
from explorer_db.readers.neuron.ntff.instructions import ExecutedInstructions
from explorer_db.readers.neuron.ntff.queues import LANES, Queues, QueueSet, lane_of
from explorer_db.readers.neuron.ntff.slots import NOT_FOUND, Slots
from explorer_db.readers.neuron.programs import Integers

SIGNAL_BYTES = 4
"""Each engine ends its share of a transfer with a semaphore write, which is not data."""

_LANE_BITS = 38


class NeffTransfers:
    """What the NEFFs, or else the programs, say of transfers.

    Arrays by row end with NOT_FOUND, for a transfer without.
    """

    def __init__(self, slots: Slots) -> None:
        tables: list[pa.Table] = []
        slots_of, sizes = [], []
        self.static: dict[tuple[int, str, int], int] = {}
        for model, part in slots.parts.items():
            if not len(given := part.transfers):
                continue
            names = zip(given["queue"].to_pylist(), given["block_id"].to_pylist(), strict=True)
            first = sum(table.num_rows for table in tables)
            self.static |= {(model, *name): first + row for row, name in enumerate(names)}
            slot = to_numpy(given["slot"], missing=NOT_FOUND)
            slots_of.append(np.where(slot == NOT_FOUND, NOT_FOUND, slot + part.first))
            sizes.append(to_numpy(given["write_bytes"], missing=NOT_FOUND))
            given = given.append_column("spill_type", _spill_types(given))
            tables.append(given.drop_columns(["slot", "queue"]))
        self.rows = pa.concat_tables(tables).combine_chunks() if tables else None
        self.slot: Integers = np.concatenate([*slots_of, [NOT_FOUND]])
        self.size: Integers = np.concatenate([*sizes, [NOT_FOUND]])
        self.by_slot = np.full(len(slots) + 1, NOT_FOUND)
        self.by_slot[self.slot] = np.arange(len(self.slot))
        self.by_slot[NOT_FOUND] = NOT_FOUND


@dataclass(frozen=True)
class _Expected:
    """One queue's transfers in all executions. `amount` counts signals, packets or bytes."""

    execution: Integers
    amount: Integers
    row: Integers
    size: Integers
    block: Integers
    signals: Integers
    trigger: Integers


class ExpectedTransfers:
    """The expected transfers in order of queue, execution and turn, as parallel arrays.

    A dynamic queue's k-th transfer is that of its engine's k-th DMA instruction. A static queue
    runs its blocks once an execution, by ascending id, and each takes its listed number of packets.
    The hardware can split packets further; the queues `by_bytes` are then cut by the NEFF's sizes,
    in equal shares for the engines, and the queues `by_signals` at the packet that ends each share.
    A *group* is one queue in one execution.
    `trigger` indexes `triggers`, and `row` the descriptions; either may be NOT_FOUND.
    """

    def __init__(
        self,
        decoder: CoreDecoder,
        queues: Queues,
        descriptions: NeffTransfers,
        triggers: ExecutedInstructions,
        by_bytes: Collection[int] = (),
        by_signals: Collection[int] = (),
    ) -> None:
        self._decoder = decoder
        self._descriptions = descriptions
        self.by_bytes = np.isin(np.arange(len(queues.sets)), list(by_bytes))
        self.by_signals = np.isin(np.arange(len(queues.sets)), list(by_signals))
        self._runs = len(decoder.executions)
        self.triggers = triggers[np.lexsort((triggers.start, triggers.execution))]
        self._lane_ends: list[tuple[int, int]] = [(2**62, NOT_FOUND)]
        self._room = sum(s.size + len(s.records) for s in decoder.core.streams(DMA)) // RECORD_BYTES

        nothing = _Expected(*[np.empty(0, np.int64)] * 7)
        parts = [
            (self._dynamic(queue) if queue.is_dynamic else self._static(index, queue)) or nothing
            for index, queue in enumerate(queues.sets)
        ]
        self.queue = np.repeat(np.arange(len(parts)), [len(part.row) for part in parts])
        self.expected = _Expected(
            *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
        )
        group = self.queue * self._runs + self.expected.execution
        self._groups, self.group_first = np.unique(group, return_index=True)
        self.group_size = np.diff(self.group_first, append=len(group))
        self._ends, self._turns = np.array(sorted(self._lane_ends)).T

    def __len__(self) -> int:
        return len(self.queue)

    def group_of(self, queue: Integers, execution: Integers) -> Integers:
        """Return the index of each group, or NOT_FOUND if it has no transfers."""
        key = queue * self._runs + execution
        at = np.minimum(np.searchsorted(self._groups, key), len(self._groups) - 1)
        return np.where(self._groups[at] == key, at, NOT_FOUND)

    def static_turn(self, queue: Integers, lane: Integers, before: Integers) -> Integers:
        """Return which block takes the packet that has so much before it, or NOT_FOUND."""
        place = queue * LANES + lane
        at = np.searchsorted(self._ends, (place << _LANE_BITS) + before, side="right")
        return np.where(self._ends[at] >> _LANE_BITS == place, self._turns[at], NOT_FOUND)

    def _dynamic(self, queue: QueueSet) -> _Expected:
        slots, ran = self._decoder.slots, self.triggers
        own = slots.is_dma[ran.slot] & (slots.engine[ran.slot] == queue.owner)
        at = np.flatnonzero(own & (self._decoder.executions.model[ran.execution] == queue.model))
        slot, engines = ran.slot[at], np.full(len(at), len(queue.shares))
        row, no_block = self._descriptions.by_slot[slot], np.full(len(at), NOT_FOUND)
        return _Expected(
            ran.execution[at], engines, row, slots.dma_bytes[slot], no_block, engines, at
        )

    def _static(self, index: int, queue: QueueSet) -> _Expected | None:
        shares = [
            (lane_of(s), b.id, b.packets) for s in queue.shares for b in s.blocks if b.packets
        ]
        runs = np.flatnonzero(self._decoder.executions.model == queue.model)
        if not shares:
            return None
        lane, block, amount = np.array(sorted(shares)).T
        ids, turn = np.unique(block, return_inverse=True)
        named, engines = self._descriptions.static, np.bincount(turn)
        rows = np.array(
            [named.get((queue.model, queue.name or "", id), NOT_FOUND) for id in ids.tolist()]
        )
        if self.by_bytes[index]:
            amount = (self._descriptions.size[rows] // engines)[turn] + SIGNAL_BYTES
        elif self.by_signals[index]:
            amount = np.ones_like(amount)
        self._room -= len(ids) * len(runs)
        if self._room < 0 or amount.sum(dtype=float) >= 1 << _LANE_BITS:
            return None  # More than a stream holds.
        total = np.cumsum(amount)
        within = total - (total - amount)[np.searchsorted(lane, lane)]
        ends = ((index * LANES + lane) << _LANE_BITS) + within
        self._lane_ends += zip(ends.tolist(), turn.tolist(), strict=True)

        each = np.tile(np.arange(len(ids)), len(runs))
        execution, row = np.repeat(runs, len(ids)), rows[each]
        return _Expected(
            execution,
            np.bincount(turn, amount).astype(np.int64)[each],
            row,
            self._descriptions.size[row],
            ids[each],
            engines[each],
            self._trigger_of(execution, self._descriptions.slot[row]),
        )

    def _trigger_of(self, execution: Integers, slot: Integers) -> Integers:
        width = len(self._decoder.slots) + 1
        keys = np.append(self.triggers.execution * width + self.triggers.slot, 2**62)
        order = np.argsort(keys, kind="stable")
        at = order[np.searchsorted(keys[order], execution * width + slot)]
        return np.where(keys[at] == execution * width + slot, at, NOT_FOUND)


def _spill_types(transfers: pa.Table) -> pa.Array:
    """A spill goes from SBUF to scratch space in HBM, or back."""

    def goes(source: str, dest: str) -> NDArray[np.bool_]:
        leaves = pc.match_substring(transfers["source"], source)
        arrives = pc.match_substring(transfers["dest"], dest)
        return to_numpy(pc.and_(leaves, arrives).cast(pa.int8()), missing=0) > 0

    kind = goes("SB", "VIRTUAL") + 2 * goes("VIRTUAL", "SB")
    return coded(kind, (None, "save", "reload", None)).cast(pa.string())
