"""Where the operands of a program's instructions lie: the rows of InstructionAccess."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import coded, table_of, to_arrow
from explorer_db.definitions.address_map import (
    PARTITIONS,
    PSUM_BASE,
    PSUM_STRIDE,
    SBUF_STRIDE,
)
from explorer_db.readers.neuron.isa import dma
from explorer_db.readers.neuron.isa.compute import LAYOUTS, LDWEIGHTS, MATMUL, pointers, result_type
from explorer_db.readers.neuron.isa.fields import DATA_TYPES, TYPE_SIZES
from explorer_db.readers.neuron.isa.templates import CACHED_FORMS, find_forms, form_masks
from explorer_db.readers.neuron.programs import Code, Integers

OPERANDS = ("src", "src0", "src1", "pred", "dst", "bias", "scale", "imm", "imm0", "imm1")
"""The tensors that are read, the one that is written, and the pointers."""
DST = OPERANDS.index("dst")
MEMORIES = (None, "sbuf", "psum", "hbm")
SBUF, PSUM, HBM = 1, 2, 3
UNKNOWN = -1

_MASKS = form_masks({opcode: layout.free for opcode, layout in LAYOUTS.items()}, range(1, 12))
_HAS_LAYOUT = np.isin(np.arange(256), list(LAYOUTS))


class Accesses(NamedTuple):
    """Operands in order of instruction, as parallel arrays, with UNKNOWN for what is not told."""

    slot: Integers
    operand: Integers
    memory: Integers
    start: Integers
    end: Integers
    first_partition: Integers
    last_partition: Integers
    dtype: Integers
    is_backwards: Integers
    channels: Integers
    elements: Integers

    def rows(self) -> pa.Table:
        """Give the columns of InstructionAccess, with the index of the instruction as `slot`."""
        placed, in_partitions = self.start != UNKNOWN, self.first_partition != UNKNOWN
        return table_of(
            {
                "slot": self.slot,
                "direction": coded(self.operand == DST, ["read", "write"]),
                "operand": coded(self.operand, OPERANDS),
                "is_pointer": self.operand > DST,
                "memory": coded(self.memory, MEMORIES),
                "start_address": to_arrow(self.start, placed),
                "end_address": to_arrow(self.end, placed),
                "partition_start": to_arrow(self.first_partition.astype(np.int32), in_partitions),
                "partition_end": to_arrow(self.last_partition.astype(np.int32), in_partitions),
                "dtype": coded(self.dtype, DATA_TYPES),
                "has_negative_step": self.is_backwards > 0,
                "elements": to_arrow(self.elements, self.elements != UNKNOWN),
            }
        )


def accesses(code: Code, arch: int) -> Accesses:
    """Decode the operands of the compute instructions and of the plain DMA copies."""
    copies = np.flatnonzero(code[:, 0] == dma.DIRECT)
    parts = [_computed(code, arch), *(_copied(code, copies, side) for side in ("src", "dst"))]
    rows = np.concatenate(parts, axis=1)
    return Accesses(*rows.take(np.argsort(rows[0], kind="stable"), axis=1))


@lru_cache(CACHED_FORMS)
def _operands(form: bytes, arch: int) -> list[tuple[int, ...]]:
    """List a form's operands, each with its lowest and highest byte counted from its address."""
    layout = LAYOUTS[form[0]]
    found: list[tuple[int, ...]] = []
    channels = form[38 if form[0] in (LDWEIGHTS, MATMUL) else layout.channels_at]
    for tensor in layout.predicates + layout.reads + layout.writes:
        is_result = form[0] == MATMUL and tensor in layout.writes
        dtype = result_type(form, arch) if is_result else tensor.dtype(form)
        size, (low, high) = TYPE_SIZES.get(dtype, 0), tensor.reach(form)
        elements = tensor.elements(form) if tensor.size(form) else UNKNOWN
        span = low * size, (high + 1) * size - 1
        width = form[39] if is_result else channels
        found.append((OPERANDS.index(tensor.name), tensor.at, dtype, *span, width, elements))
    for name, at, dtype in pointers(form):
        found.append(
            (OPERANDS.index(name), at, dtype, 0, TYPE_SIZES.get(dtype, 0) - 1, channels, 1)
        )
    return found


def _computed(code: Code, arch: int) -> Integers:
    slots = np.flatnonzero(_HAS_LAYOUT[code[:, 0]])
    forms, chosen = find_forms(code[slots], _MASKS)
    by_form = [_operands(form, arch) for form in forms]
    listed = np.array([each for form in by_form for each in form], np.int64).reshape(-1, 7).T
    sizes = np.array([len(form) for form in by_form], np.int64)
    counts = sizes[chosen]
    slot = np.repeat(slots, counts)
    which = np.arange(len(slot)) + np.repeat(np.cumsum(sizes)[chosen] - np.cumsum(counts), counts)
    operand, at, dtype, low, high, channels, elements = listed.take(which, axis=1)

    address = code.view("<u4")[slot, at // 4].astype(np.int64)
    memory = np.where(address < PSUM_BASE, SBUF, PSUM) * (address >> 24 <= PSUM_BASE >> 24)
    stride = np.where(memory == PSUM, PSUM_STRIDE, SBUF_STRIDE)
    first, offset = np.divmod(address % PSUM_BASE, stride)
    start, end, last = offset + low, offset + high, first + channels - 1
    fits = (memory > 0) & (first <= last) & (last < PARTITIONS)
    placed = fits & (elements > 0) & (start >= 0) & (start <= end) & (end < stride)
    places = *np.where(placed, [start, end], UNKNOWN), *np.where(fits, [first, last], UNKNOWN)
    return np.stack([slot, operand, memory, *places, dtype, low < 0, channels, elements])


def _copied(code: Code, slots: Integers, side: str) -> Integers:
    fields = dma.dma_fields(code[slots])
    address, counts = fields[f"{side}_address"].astype(np.int64), fields[f"{side}_counts"]
    in_sbuf, in_hbm = dma.memories(fields[f"{side}_address"])
    steps = fields[f"{side}_steps"].astype(np.int64)
    # In SBUF a step crosses whole partitions, and bytes within one.
    across = np.sign(steps) * (np.abs(steps) // SBUF_STRIDE) * in_sbuf[:, None]
    moves = np.stack([across, steps - across * SBUF_STRIDE]) * (counts.astype(np.int64) - 1)
    origin = np.where(in_sbuf, np.divmod(address % PSUM_BASE, SBUF_STRIDE), address)
    first, start = origin + np.minimum(moves, 0).sum(axis=2)
    last, end = origin + np.maximum(moves, 0).sum(axis=2)
    end += dma.run_bytes(fields, side) - 1

    is_shaped = counts.all(axis=1)  # Otherwise the shape is in registers.
    fits = in_sbuf & is_shaped & (first >= 0) & (last < PARTITIONS)
    placed = (start >= 0) & np.where(in_hbm, is_shaped & (address >> 56 == 0), fits)
    placed &= in_hbm | (end < SBUF_STRIDE)
    places = *np.where(placed, [start, end], UNKNOWN), *np.where(fits, [first, last], UNKNOWN)
    dtype = fields[f"{side}_type"] * (fields["src_type"] != fields["dst_type"])
    operand, nothing = np.full(len(slots), OPERANDS.index(side)), np.full(len(slots), UNKNOWN)
    memory, is_backwards = in_sbuf * SBUF + in_hbm * HBM, (moves < 0).any(axis=(0, 2))
    return np.stack([slots, operand, memory, *places, dtype, is_backwards, nothing, nothing])
