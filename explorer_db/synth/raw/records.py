"""The hardware's 16-byte records of a chunk of executions."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explorer_db.synth.device import THROTTLE_K, THROTTLE_N, Chunk, Times, semaphore_changes
from explorer_db.synth.program import INSTRUCTION_BYTES, NONE, SEMAPHORES, Program, transfer_bytes
from explorer_db.synth.raw.instructions import ENGINE_NAMES
from explorer_db.synth.session import DEVICE_CLOCK_PS, Model
from explorer_db.synth.workload import BASE_GHZ, CLOSING_BYTES, DMA_ENGINES, PS_PER_NS

INSTRUCTIONS, SEMAPHORE_CHANGES, ERRORS, DMA, THROTTLING = 0, 1, 2, 4, 5
"""The kinds of stream."""

RECORD = np.dtype([("a", "<u4"), ("b", "<u4"), ("time", "<u8")])

_PHASE = 1 << 31
_START, _END, _SIGNAL = 0x04, 0x05, 0x07
"""The Tensor engine's record types. Those of each further engine are four higher."""
_FROM_BUS, _THROTTLE = 0x1B, 0x1E
_IS_SEMAPHORE = 1 << 8
_INCREMENT, _ADD, _WRITE = 0x13, 0x15, 0x19
_READ_BEGAN, _WRITE_ENDED, _WRITE_ACKNOWLEDGED = 1, 5, 6
_ACKNOWLEDGEMENT_PS = 20_000
_CLOSING_CRC = 0x75E5
_CODE_ADDRESS = 0x8005_C000_0000

_Part = tuple[Times, Any, Any]
"""Times with the axes of a chunk, then words A and B, which broadcast against them."""


def start_address(model: Model, engine: str) -> int:
    """Return where an engine's program is loaded: behind another, in the model's own region."""
    numbers = _engine_numbers(model.program)
    before = int((numbers < ENGINE_NAMES[engine].number).sum())
    return _CODE_ADDRESS + model.number * 0x1001_0000 + before * INSTRUCTION_BYTES


def records(model: Model, chunk: Chunk, core: int) -> dict[int, NDArray[Any]]:
    """Return one core's records by the kind of their stream, each in order of time."""
    if core >= model.workload.working_cores:
        model, chunk = model.on_core(core), chunk.set_up_only(model.program)
    return {
        INSTRUCTIONS: _stream(_instructions(model, chunk, core), core),
        SEMAPHORE_CHANGES: _stream(_semaphores(model.program, chunk), core),
        DMA: _stream(_packets(model.program, chunk, core), core),
        THROTTLING: _stream(_throttling(chunk), core),
    }


def _stream(parts: Iterable[_Part], core: int) -> NDArray[Any]:
    arrays = []
    for times, a, b in parts:
        part = np.empty(np.broadcast_shapes(times[:, core].shape, np.shape(a)), RECORD)
        part["a"], part["b"], part["time"] = a | _PHASE, b, times[:, core] + DEVICE_CLOCK_PS
        arrays.append(part.ravel())
    every = np.concatenate(arrays)
    return every.take(every["time"].argsort(kind="stable"))


def _engine_numbers(program: Program) -> Times:
    numbers: Times = sum(
        ((program["engine"] == name) * engine.number for name, engine in ENGINE_NAMES.items()),
        np.zeros(len(program), np.int64),
    )
    return numbers


def _instructions(model: Model, chunk: Chunk, core: int) -> Iterator[_Part]:
    engines = _engine_numbers(model.program)
    starts = np.array([start_address(model, name) for name in ENGINE_NAMES])
    address = (starts[engines] // INSTRUCTION_BYTES + model.program["pc"]) & 0xFFFFF
    cycles = np.minimum((chunk.waited[:, core] * BASE_GHZ / PS_PER_NS).astype(np.int64), 0xFFFF)
    yield chunk.instructions.end, (_END + 4 * engines) << 24 | address, 0xFFFF_FFFF
    yield chunk.instructions.start, (_START + 4 * engines) << 24 | address, cycles << 16


def _semaphores(program: Program, chunk: Chunk) -> Iterator[_Part]:
    """An engine raises its own semaphore, and a queue's is raised over the bus."""
    sources = np.full(max(SEMAPHORES) + 1, _FROM_BUS << 24 | _ADD << 16)
    for number, owner in SEMAPHORES.items():
        if owner in ENGINE_NAMES:
            sources[number] = (_SIGNAL + 4 * ENGINE_NAMES[owner].number) << 24 | _INCREMENT << 16
    reset = (_SIGNAL + 4 * ENGINE_NAMES["Sync"].number) << 24 | _WRITE << 16
    for times, numbers, values in semaphore_changes(program, chunk):
        yield times, np.where(values, sources[numbers], reset) | _IS_SEMAPHORE | numbers, values


def _packets(program: Program, chunk: Chunk, core: int) -> Iterator[_Part]:
    transfers = program[program["queue"] != NONE]
    engine = (core * DMA_ENGINES + np.arange(DMA_ENGINES)) << 24
    queue = transfers["queue"][:, None] << 4
    share = transfer_bytes(transfers)[:, None] // DMA_ENGINES
    checksum = np.arange(len(transfers))[:, None] * 40503 & 0xFFFF
    for spans, size, crc in (
        (chunk.packets, share, checksum),
        (chunk.closings, CLOSING_BYTES, _CLOSING_CRC),
    ):
        yield spans.start, engine, queue | _READ_BEGAN
        yield spans.end, engine | size, crc << 16 | queue | _WRITE_ENDED
        yield spans.end + _ACKNOWLEDGEMENT_PS, engine, queue | _WRITE_ACKNOWLEDGED


def _throttling(chunk: Chunk) -> Iterator[_Part]:
    a = _THROTTLE << 24 | THROTTLE_N << 16
    yield chunk.throttled.start, a, 1 << 8 | THROTTLE_K
    yield chunk.throttled.end, a, THROTTLE_N
