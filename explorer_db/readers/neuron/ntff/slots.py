"""A core's programs, described once for each address and gathered for the rows that ran."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Core
from explorer_db.common.issues import Issue
from explorer_db.common.lru import LruCache
from explorer_db.errors import InputError
from explorer_db.readers.neuron.isa.dma import DMA_OPCODES, is_direct, side_bytes
from explorer_db.readers.neuron.neff.link import link
from explorer_db.readers.neuron.neff.model import Neff
from explorer_db.readers.neuron.ntff.container import INSTRUCTION_BYTES, Container
from explorer_db.readers.neuron.ntff.cores import PhysicalCore, has_collectives
from explorer_db.readers.neuron.ntff.description import described, with_estimates
from explorer_db.readers.neuron.ntff.spooled_table import SpooledTable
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
MATMUL, ACTIVATE, EVENT_SEMAPHORE, NOTIFY = 0x02, 0x21, 0xA0, 0xA6
START_MARKER, END_MARKER = 2, 3

_MARKER_BYTE = 36


@dataclass(frozen=True)
class _Described:
    """A `Description` whose tables wait outside memory."""

    compiled: CompiledSlots | None
    columns: SpooledTable
    tables: Mapping[str, SpooledTable]
    transfers: SpooledTable
    unsized_triggers: Integers


@dataclass(frozen=True)
class ProgramSection:
    """One model's slots on the core: `count` of them from `first`."""

    first: int
    count: int
    compiled: CompiledSlots | None
    neff: Neff | None
    _tables: Mapping[str, SpooledTable]
    _transfers: SpooledTable

    @property
    def tables(self) -> dict[str, pa.Table]:
        """InstructionSemaphore and InstructionAccess, with `slot` counted from `first`."""
        return {name: table.read() for name, table in self._tables.items()}

    @property
    def transfers(self) -> pa.Table:
        """As in CompiledSlots, also without a NEFF."""
        return self._transfers.read()


class Slots:
    """Every instruction that the core had loaded, of all models, end to end.

    The tables of a large program wait in `scratch`, by default the system's temporary folder.
    """

    def __init__(
        self,
        container: Container,
        core: PhysicalCore,
        neffs: Mapping[int, Neff],
        memo: LruCache,
        scratch: Path | None = None,
    ) -> None:
        self._scratch = scratch
        self.parts: dict[int, ProgramSection] = {}
        self.issues: list[Issue] = []
        codes: list[Code] = [np.empty((0, INSTRUCTION_BYTES), np.uint8)]
        tables, ranges, engines, triggers = [], [], [], []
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
            self.parts[model] = ProgramSection(
                first, count, found.compiled, neff, found.tables, found.transfers
            )
            triggers.append(found.unsized_triggers + first)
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
        self._columns = tables[0]
        if tables[1:]:
            every = pa.concat_tables((t.read() for t in tables), promote_options="permissive")
            self._columns = SpooledTable(every, scratch)
        self.engine: Integers = np.concatenate(engines)
        self.opcode: Integers = code[:, 0].astype(np.int64)
        self.is_written = np.asarray(code.any(axis=1))
        self.hint: Integers = code[:, 3].astype(np.int64) & 0xF
        self.marker = np.where(self.opcode == NOTIFY, code[:, _MARKER_BYTE], 0)
        self.is_dma = np.isin(self.opcode, list(DMA_OPCODES))
        self.dma_bytes = np.where(is_direct(code), side_bytes(code)[1], NOT_FOUND)
        self.static_id: Integers = np.arange(len(code)) + (core.pcore_idx << 32)
        self.awaits_estimate = np.isin(np.arange(len(code)), np.concatenate(triggers))
        self._bounds, self._shifts, self._known = _lookup(ranges)

    def __len__(self) -> int:
        return len(self.opcode)

    @property
    def columns(self) -> pa.Table:
        """The columns of Instruction that depend only on the address."""
        return self._columns.read()

    def locate(self, model: Integers, key: Integers) -> Integers:
        """Return the slot of each engine and address, or NOT_FOUND."""
        place = model << (ADDRESS_BITS + 3) | key
        segment = np.searchsorted(self._bounds, place, side="right") - 1
        return np.where(self._known[segment], place + self._shifts[segment], NOT_FOUND)

    def estimate_hbm(self, slots: Integers, sizes: Integers, stores: NDArray[np.bool_]) -> None:
        """Take these triggers to move so many bytes out of HBM, or into it where they store."""
        estimated = with_estimates(self.columns, slots, sizes, stores)
        self._columns = SpooledTable(estimated, self._scratch)

    def _shared(
        self,
        neff: Neff | None,
        part: Core,
        code: list[LoadedProgram],
        file: Container,
        memo: LruCache,
    ) -> _Described:
        """Describe a model's programs, unless another trace of the ingest had the very same."""

        def make() -> _Described:
            made = self._described(neff, part, code, file)
            pa.default_memory_pool().release_unused()
            return made

        def size(made: _Described) -> int | None:
            if neff and (not made.compiled or made.compiled.issues):  # Issues name their file.
                return None
            return 2 * made.columns.nbytes + sum(t.nbytes for t in made.tables.values())

        if neff and not neff.digest:
            return make()
        queues = b"".join(queue.SerializeToString() for queue in part.queues if queue.blocks)
        chip = file.root.arch, has_collectives(file.root), hashlib.sha256(queues).digest()
        key = (neff and neff.digest, *chip, part.name, *map(_print, code))
        return memo.get(key, make, size)

    def _described(
        self, neff: Neff | None, part: Core, code: list[LoadedProgram], file: Container
    ) -> _Described:
        """Linking and decoding take about as long, so each counts as half of the code's bytes."""
        on_read = file.file.on_read or (lambda _: None)
        half = sum(program.code.nbytes for program in code) // 2
        compiled = self._linked(neff, part, code)
        on_read(half)
        made = described(code, compiled, file.root, part)
        on_read(half)
        if compiled:  # The rest of its two wide tables is in the description.
            unknown = compiled.instructions.select(["hbm_unknown"])
            compiled = replace(compiled, instructions=unknown, transfers=pa.table({}))
        return _Described(
            compiled,
            SpooledTable(made.columns, self._scratch),
            {name: SpooledTable(table, self._scratch) for name, table in made.tables.items()},
            SpooledTable(made.transfers, self._scratch),
            made.unsized_triggers,
        )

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
    code = hashlib.sha256(program.code.data).digest()
    return program.engine, program.is_function_section, code, *patches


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
