"""Joins the programs of a trace to the NEFF that they were loaded from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import to_arrow
from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.readers.neuron.isa.dma import DMA_OPCODES, PSEUDO_DIRECT
from explorer_db.readers.neuron.isa.pseudo import compiler_text
from explorer_db.readers.neuron.neff.column_ops import Flags, gather, joined, pick
from explorer_db.readers.neuron.neff.debug_info import origins
from explorer_db.readers.neuron.neff.dynamic_dma import dynamic_transfers
from explorer_db.readers.neuron.neff.edges import slot_edges
from explorer_db.readers.neuron.neff.model import Neff, Program, Subgraph
from explorer_db.readers.neuron.neff.patches import compiler_positions, is_unfamiliar
from explorer_db.readers.neuron.neff.static_dma import TRIGGER, static_transfers
from explorer_db.readers.neuron.neff.transfers import BYTE_COLUMNS, Transfers
from explorer_db.readers.neuron.programs import Code, CompiledSlots, Integers, LoadedProgram

_WRITE = 0xA5
"""What the runtime turns a trigger into."""
_OTHER_MOVERS = (0xC4, 0xC7, 0xC8, 0xCA, 0xCB, 0xD9)
"""Indirect copies, embedding updates and collectives, whose operands are not decoded."""
_NO_PROGRAM = Program(np.empty((0, 64), np.uint8), np.empty(0, np.int64))
_LOSSES = {
    "neff_program_unlinked": "The runtime's edits to a program cannot be followed, so its "
    "instructions have no compiler ids, source lines or HBM bytes.",
    "neff_transfer_unresolved": "Instructions start transfers whose size or memory the NEFF does "
    "not give in a known form, so their bytes, and the totals that include them, are unknown.",
    "neff_edges_capped": "Dependencies between instructions past the limit were left out of Flow.",
}


@dataclass(frozen=True)
class _Slots:
    """Each slot's `compiler_pc`, backend row and compiled instruction (zeros if it has none)."""

    positions: Integers
    records: Integers
    code: Code
    unlinked: Flags


def link(neff: Neff, subgraph: str, programs: Sequence[LoadedProgram]) -> CompiledSlots:
    """Describe one core's slots. Raise `InputError` if the programs are not this NEFF's."""
    if subgraph not in neff.subgraphs:
        raise InputError(f"{neff.shown} is not this trace's NEFF: it has no core {subgraph!r}.")
    graph = neff.subgraphs[subgraph]
    slots = _align(neff, graph, programs)
    moves = static_transfers(graph, slots.code), dynamic_transfers(graph, slots.code)
    edges, edges_lost = slot_edges(graph.backend, slots.records)

    ran = np.concatenate([_NO_PROGRAM.code[:, 0], *(program.code[:, 0] for program in programs)])
    settled = np.zeros(len(ran), dtype=bool)
    settled[np.concatenate([each.slots for each in moves])] = True
    unresolved = np.isin(slots.code[:, 0], (TRIGGER, PSEUDO_DIRECT, *_OTHER_MOVERS)) & ~settled
    may_move = np.isin(ran, list(DMA_OPCODES)) | (slots.unlinked & (ran == _WRITE))
    unknown = (unresolved | may_move) & ~settled
    flag = to_arrow(unknown, unknown | settled)

    text = compiler_text(slots.code, graph.semaphore_names)
    columns = origins(graph.backend, neff.operations, slots.records)
    columns |= {
        "compiler_pc": to_arrow(slots.positions, slots.positions >= 0),
        "compiler_opcode": text["compiler_opcode"],
        "compiler_operands": text["compiler_operands"],
        "kernel_instruction_name": _kernel_names(neff, columns),
        **_byte_columns(moves, len(ran)),
        "hbm_unknown": flag,
        "sram_unknown": flag,
    }
    counts = int(slots.unlinked.sum()), int(unresolved.sum()), edges_lost
    issues = [
        Issue(code, "warning", message, count, subgraph, neff.shown)
        for (code, message), count in zip(_LOSSES.items(), counts, strict=True)
        if count
    ]
    return CompiledSlots(
        pa.table(columns),
        edges,
        pa.concat_tables(each.transfers for each in moves),
        graph.semaphore_names,
        subgraph,
        pa.concat_tables(each.loads for each in moves),
        issues,
    )


def _align(neff: Neff, graph: Subgraph, programs: Sequence[LoadedProgram]) -> _Slots:
    total = sum(len(program.code) for program in programs)
    slots = _Slots(
        np.full(total, -1),
        np.full(total, -1),
        np.zeros((total, 64), np.uint8),
        np.zeros(total, bool),
    )
    end = 0
    for loaded in programs:
        start, end = end, end + len(loaded.code)
        compiled = graph.programs.get(loaded.engine, _NO_PROGRAM)
        found = None if loaded.is_function_section else compiler_positions(loaded, compiled.code)
        if found is not None:
            slots.positions[start:end] = found
            slots.records[start:end] = pick(compiled.records, found)
            slots.code[start:end][found >= 0] = compiled.code[found[found >= 0]]
        elif any(is_unfamiliar(p, compiled.code) for p in programs if p.engine == loaded.engine):
            slots.unlinked[start:end] = True
        else:
            raise InputError(
                f"{neff.shown} is not this trace's NEFF: "
                f"the {loaded.engine} engine ran a different program."
            )
    return slots


def _byte_columns(moves: Sequence[Transfers], total: int) -> dict[str, pa.ChunkedArray]:
    sizes = pa.concat_tables([each.sizes for each in moves], promote_options="default")
    rows = np.full(total, -1)
    rows[np.concatenate([each.slots for each in moves])] = np.arange(len(sizes))
    return {name: gather(sizes[name], rows) for name in BYTE_COLUMNS}


def _kernel_names(neff: Neff, columns: dict[str, pa.Array]) -> pa.Array:
    """Give the key into KernelInstructions to the instructions that are listed there."""
    names = columns["bir_instruction_name"]
    if "KernelInstructions" not in neff.source_tables:
        return pa.nulls(len(names), pa.string())
    listed = neff.source_tables["KernelInstructions"]["kernel_instruction_name"].combine_chunks()
    return listed.take(pc.index_in(joined(names, ":", columns["raw_penguin_id"]), listed))
