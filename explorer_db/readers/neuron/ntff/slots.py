"""A core's programs, described once for each address and gathered for the rows that ran."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Core
from explorer_db.common.arrays import flags, table_of, texts, to_arrow
from explorer_db.common.issues import Issue
from explorer_db.common.lru import LruCache
from explorer_db.errors import InputError
from explorer_db.readers.neuron.isa.accesses import accesses
from explorer_db.readers.neuron.isa.dma import DMA_OPCODES, is_direct, side_bytes
from explorer_db.readers.neuron.isa.instructions import describe
from explorer_db.readers.neuron.isa.operand_columns import operand_columns
from explorer_db.readers.neuron.isa.semaphore_rows import semaphore_rows
from explorer_db.readers.neuron.isa.semaphores import ENGINE_SEMAPHORES
from explorer_db.readers.neuron.neff.link import link
from explorer_db.readers.neuron.neff.model import Neff
from explorer_db.readers.neuron.neff.patches import runtime_flags
from explorer_db.readers.neuron.ntff.container import INSTRUCTION_BYTES, Container
from explorer_db.readers.neuron.ntff.cores import PhysicalCore
from explorer_db.readers.neuron.programs import (
    ENGINES,
    Code,
    CompiledSlots,
    Integers,
    LoadedProgram,
)

ADDRESS_BITS = 20
"""A record has only the low bits of its instruction's address."""
NOT_FOUND = -1
MATMUL, ACTIVATE, EVENT_SEMAPHORE, WRITE, NOTIFY = 0x02, 0x21, 0xA0, 0xA5, 0xA6
START_MARKER, END_MARKER = 2, 3
FIGURES = ("flops", "hbm", "sbuf", "psum")
"""What `Instruction.undecoded` can name."""

_MARKER_BYTE = 36
_UNDECODED = [
    ",".join(name for bit, name in enumerate(FIGURES) if bits >> bit & 1) or None
    for bits in range(1 << len(FIGURES))
]


@dataclass(frozen=True)
class ProgramSection:
    """One model's slots on the core: `count` of them from `first`."""

    first: int
    count: int
    compiled: CompiledSlots | None
    neff: Neff | None
    tables: Mapping[str, pa.Table]
    """InstructionSemaphore and InstructionAccess, with `slot` counted from `first`."""


@dataclass(frozen=True)
class _Description:
    compiled: CompiledSlots | None
    columns: pa.Table
    tables: Mapping[str, pa.Table]


class Slots:
    """Every instruction that the core had loaded, of all models, end to end.

    `columns` are those of Instruction that depend only on the address.
    """

    def __init__(
        self, container: Container, core: PhysicalCore, neffs: Mapping[int, Neff], memo: LruCache
    ) -> None:
        self.parts: dict[int, ProgramSection] = {}
        self.issues: list[Issue] = []
        codes: list[Code] = [np.empty((0, INSTRUCTION_BYTES), np.uint8)]
        tables, ranges, engines = [], [], []
        first = 0
        for model, part in core.parts.items():
            listed = [p for p in part.programs if p.block == 0 and p.engine < len(ENGINES)]
            patches = {patched.engine: patched.patches for patched in part.patch_lists}
            programs = [
                LoadedProgram(
                    ENGINES[p.engine],
                    container.code(p),
                    [
                        x
                        for x in patches.get(p.engine, ())
                        if x.in_function == p.is_function_section
                    ],
                    p.is_function_section,
                )
                for p in listed
            ]
            count = sum(len(program.code) for program in programs)
            if not count:
                continue
            found = self._shared(neffs.get(model), part, programs, container, memo)
            neff = neffs[model] if found.compiled else None
            self.parts[model] = ProgramSection(first, count, found.compiled, neff, found.tables)
            tables.append(found.columns)
            for source, program in zip(listed, programs, strict=True):
                address = source.start_address // INSTRUCTION_BYTES
                ranges += _ranges(model, source.engine, address, len(program.code), first)
                engines.append(np.full(len(program.code), source.engine))
                codes.append(program.code)
                first += len(program.code)
        if not tables:
            raise InputError(f"{container.file.shown} has no program for core {core.pcore_idx}.")

        code = np.concatenate(codes)
        self.columns = pa.concat_tables(tables, promote_options="permissive").combine_chunks()
        self.engine: Integers = np.concatenate(engines)
        self.opcode: Integers = code[:, 0].astype(np.int64)
        self.is_written = np.asarray(code.any(axis=1))
        self.hint: Integers = code[:, 3].astype(np.int64) & 0xF
        self.marker = np.where(self.opcode == NOTIFY, code[:, _MARKER_BYTE], 0)
        self.is_dma = np.isin(self.opcode, list(DMA_OPCODES))
        self.dma_bytes = np.where(is_direct(code), side_bytes(code)[1], NOT_FOUND)
        self.static_id: Integers = np.arange(len(code)) + (core.pcore_idx << 32)
        self._bounds, self._shifts, self._known = _lookup(ranges)

    def __len__(self) -> int:
        return len(self.opcode)

    def locate(self, model: Integers, key: Integers) -> Integers:
        """Return the slot of each engine and address, or NOT_FOUND."""
        place = model << (ADDRESS_BITS + 3) | key
        segment = np.searchsorted(self._bounds, place, side="right") - 1
        return np.where(self._known[segment], place + self._shifts[segment], NOT_FOUND)

    def _shared(
        self,
        neff: Neff | None,
        part: Core,
        code: list[LoadedProgram],
        file: Container,
        memo: LruCache,
    ) -> _Description:
        """Describe a model's programs, unless another trace of the ingest had the very same."""

        def make() -> _Description:
            return _described(code, self._linked(neff, part, code), file.root.arch, part)

        def size(made: _Description) -> int | None:
            if neff and (not made.compiled or made.compiled.issues):  # Issues name their file.
                return None
            return 2 * int(made.columns.nbytes) + sum(t.nbytes for t in made.tables.values())

        if neff and not neff.digest:
            return make()
        has_static = any(queue.blocks for queue in part.queues)
        key = (neff and neff.digest, file.root.arch, part.name, has_static, *map(_print, code))
        return memo.get(key, make, size)

    def _linked(
        self, neff: Neff | None, part: Core, code: list[LoadedProgram]
    ) -> CompiledSlots | None:
        try:
            return link(neff, part.name, code) if neff else None
        except InputError as error:
            self.issues.append(Issue("wrong_neff", "warning", str(error), location=part.name))
            return None


def _print(program: LoadedProgram) -> tuple[object, ...]:
    patches = (patch.SerializeToString() for patch in program.patches)
    code = hashlib.sha256(program.code.tobytes()).digest()
    return program.engine, program.is_function_section, code, *patches


def _described(
    programs: list[LoadedProgram], compiled: CompiledSlots | None, arch: int, part: Core
) -> _Description:
    names = {**ENGINE_SEMAPHORES, **(compiled.semaphore_names if compiled else {})}
    own = pa.concat_tables(describe(p.code, p.engine, arch, names) for p in programs)
    columns = dict(zip(own.column_names, own.columns, strict=True))
    if compiled:
        for name in compiled.instructions.column_names:
            given = compiled.instructions[name]
            columns[name] = pc.coalesce(given, columns[name]) if name in columns else given
    columns["pc"] = to_arrow(np.concatenate([np.arange(len(p.code)) for p in programs]))
    columns["is_runtime"] = pa.concat_arrays(list(map(runtime_flags, programs)))
    code = np.concatenate([program.code for program in programs])
    opcode, operands = code[:, 0], accesses(code, arch)
    columns |= operand_columns(code, operands)

    flops, hbm, sram = (flags(columns.pop(f"{name}_unknown")) for name in ("flops", "hbm", "sram"))
    psum = sram & ~hbm
    if not compiled and any(queue.blocks for queue in part.queues):
        # Only the NEFF tells which writes trigger a static transfer.
        hbm, sram = hbm | (opcode == WRITE), sram | (opcode == WRITE)
    columns["undecoded"] = texts(_UNDECODED).take(
        to_arrow(flops | hbm << 1 | sram << 2 | psum << 3)
    )

    if "tensor_instruction_type" in columns:
        transposes = pc.match_substring(columns["tensor_instruction_type"], "TRANSPOSE")
        for name, source in (
            ("tensor_elements_transpose", "tensor_elements"),
            ("flops_transpose", "raw_flops"),
            ("adjusted_flops_transpose", "adjusted_flops"),
        ):
            columns[name] = pc.if_else(transposes, columns[source], pa.nulls(len(own), pa.int64()))
    tables = {"InstructionSemaphore": semaphore_rows(code), "InstructionAccess": operands.rows()}
    return _Description(compiled, table_of(columns).combine_chunks(), tables)


def _ranges(model: int, engine: int, address: int, count: int, slot: int) -> list[tuple[int, ...]]:
    """Return the start, end and first slot of a program's stretches of truncated addresses."""
    size = 1 << ADDRESS_BITS
    base = (model << 3 | engine) << ADDRESS_BITS
    ranges: list[tuple[int, ...]] = []
    while count:
        low = address % size
        length = min(count, size - low)
        ranges.append((base + low, base + low + length, slot))
        address, count, slot = address + length, count - length, slot + length
    return ranges


def _lookup(ranges: list[tuple[int, ...]]) -> tuple[Integers, Integers, Integers]:
    """Cut the addresses into segments. One that two stretches share could be either: unknown."""
    start, end, slot = np.array(ranges, np.int64).T
    bounds = np.unique(np.concatenate([[-(2**62)], start, end]))
    covers, shifts = np.zeros((2, len(bounds)), np.int64)
    for edge, sign in ((start, 1), (end, -1)):
        np.add.at(covers, np.searchsorted(bounds, edge), sign)
        np.add.at(shifts, np.searchsorted(bounds, edge), sign * (slot - start))
    return bounds, np.cumsum(shifts), np.cumsum(covers) == 1
