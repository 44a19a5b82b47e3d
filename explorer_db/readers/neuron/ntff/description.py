"""Describes each instruction of a model's programs, from its bytes and from the NEFF."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Core, Root
from explorer_db.common.arrays import flags, table_of, texts, to_arrow, to_numpy
from explorer_db.readers.neuron.isa.accesses import accesses
from explorer_db.readers.neuron.isa.compute import LDWEIGHTS, MATMUL, TRANSPOSE_BYTE
from explorer_db.readers.neuron.isa.instructions import describe
from explorer_db.readers.neuron.isa.operand_columns import operand_columns
from explorer_db.readers.neuron.isa.semaphore_rows import semaphore_rows
from explorer_db.readers.neuron.isa.semaphores import ENGINE_SEMAPHORES
from explorer_db.readers.neuron.neff.column_ops import gather
from explorer_db.readers.neuron.neff.dynamic_dma import traced_transfers
from explorer_db.readers.neuron.neff.patches import runtime_flags
from explorer_db.readers.neuron.ntff.cores import has_collectives
from explorer_db.readers.neuron.ntff.static_triggers import static_triggers
from explorer_db.readers.neuron.programs import Code, CompiledSlots, Integers, LoadedProgram

_WRITE = 0xA5
_FIGURES = ("flops", "hbm", "sbuf", "psum", "spill")
"""What `Instruction.undecoded` can name."""
_UNDECODED = texts(
    ",".join(name for bit, name in enumerate(_FIGURES) if bits >> bit & 1) or None
    for bits in range(1 << len(_FIGURES))
)
_Columns = dict[str, pa.Array | pa.ChunkedArray]


@dataclass(frozen=True)
class Description:
    """`columns` are of Instruction, and `tables` InstructionSemaphore and InstructionAccess.

    `unsized_triggers` are the slots that start a static transfer whose size only its packets tell.
    """

    compiled: CompiledSlots | None
    columns: pa.Table
    tables: Mapping[str, pa.Table]
    transfers: pa.Table
    unsized_triggers: Integers


def described(
    programs: list[LoadedProgram], compiled: CompiledSlots | None, root: Root, part: Core
) -> Description:
    """Describe one model's programs on one core, end to end."""
    names = {**ENGINE_SEMAPHORES, **(compiled.semaphore_names if compiled else {})}
    own = pa.concat_tables(describe(p.code, p.engine, root.arch, names) for p in programs)
    columns = dict(zip(own.column_names, own.columns, strict=True))
    code = np.concatenate([program.code for program in programs])
    operands = accesses(code, root.arch)
    columns |= operand_columns(code, operands)
    columns["pc"] = to_arrow(np.concatenate([np.arange(len(p.code)) for p in programs]))
    columns["is_runtime"] = pa.concat_arrays(list(map(runtime_flags, programs)))
    columns["tensor_instruction_type"] = _tensor_types(code, root.arch)

    flops, hbm, sram = (f"{name}_unknown" for name in ("flops", "hbm", "sram"))
    triggers, may_spill = np.empty(0, np.int64), np.zeros(len(code), bool)
    is_unplaced = np.zeros(len(code), bool)
    if compiled:
        given = dict(
            zip(compiled.instructions.column_names, compiled.instructions.columns, strict=True)
        )
        transfers = compiled.transfers
    else:
        copies = traced_transfers(code)
        rows = np.full(len(code), -1)
        rows[copies.slots] = np.arange(len(copies.slots))
        given = {name: gather(copies.sizes[name], rows) for name in copies.sizes.column_names}
        may_spill = rows >= 0
        given[hbm] = given[sram] = to_arrow(~may_spill, may_spill)
        transfers, is_write = copies.transfers, code[:, 0] == _WRITE
        if has_collectives(root):  # The runtime triggers their transfers, which are not decoded.
            is_unplaced = is_write
        elif any(queue.blocks for queue in part.queues):
            is_unplaced = is_write & ~flags(columns["is_runtime"])
            static = static_triggers(part, code, np.flatnonzero(is_unplaced))
            transfers, triggers = pa.concat_tables([transfers, static]), to_numpy(static["slot"])
    for name, values in given.items():
        columns[name] = pc.coalesce(values, columns[name]) if name in columns else values

    no_flops, no_hbm, no_sram = (flags(columns.pop(name)) for name in (flops, hbm, sram))
    lacks = [no_flops, no_hbm | is_unplaced, no_sram | is_unplaced, no_sram & ~no_hbm, may_spill]
    columns["undecoded"] = _UNDECODED.take(to_arrow(np.packbits(lacks, 0, bitorder="little")[0]))
    columns |= _transpose_work(columns)
    tables = {"InstructionSemaphore": semaphore_rows(code), "InstructionAccess": operands.rows()}
    return Description(compiled, table_of(columns).combine_chunks(), tables, transfers, triggers)


def with_estimates(
    columns: pa.Table, slots: Integers, sizes: Integers, stores: NDArray[np.bool_]
) -> pa.Table:
    """Put estimates of the HBM bytes of some static triggers among the slots' columns."""
    moved, is_stored = np.full(len(columns), -1), np.zeros(len(columns), bool)
    moved[slots], is_stored[slots] = sizes, stores
    is_estimated = moved >= 0
    for name, values in {
        "hbm_read_bytes": to_arrow(moved, is_estimated & ~is_stored),
        "hbm_write_bytes": to_arrow(moved, is_estimated & is_stored),
        "undecoded": gather(texts(["sbuf,spill"]), is_estimated - 1),
    }.items():
        at = columns.column_names.index(name)
        columns = columns.set_column(at, name, pc.coalesce(values, columns[name]))
    return columns.append_column("is_hbm_estimated", to_arrow(is_estimated, is_estimated))


def _tensor_types(code: Code, arch: int) -> pa.Array:
    """Before Trn2 a transpose looks like any other product."""
    is_told = np.isin(code[:, 0], (LDWEIGHTS, MATMUL)) & (arch > 1)
    kinds = np.where(is_told, code[:, TRANSPOSE_BYTE] != 0, -1)
    return gather(texts(["REGULAR", "TRANSPOSE"]), kinds)


def _transpose_work(columns: _Columns) -> _Columns:
    transposes = pc.match_substring(columns["tensor_instruction_type"], "TRANSPOSE")
    nothing = pa.nulls(len(transposes), pa.int64())
    return {
        name: pc.if_else(transposes, columns[source], nothing)
        for name, source in (
            ("tensor_elements_transpose", "tensor_elements"),
            ("flops_transpose", "raw_flops"),
            ("adjusted_flops_transpose", "adjusted_flops"),
        )
    }
