"""The 64 bytes of each simulated instruction, as compiled and as the runtime loads them."""

import struct
from typing import NamedTuple

from explorer_db.synth.program import (
    INSTRUCTION_BYTES,
    NONE,
    Operation,
    operations,
)
from explorer_db.synth.session import Model
from explorer_db.synth.workload import DMA_ENGINES, ELEMENT_BYTES, SbufLayout


class Engine(NamedTuple):
    """What the files call an engine: its number in a trace, and its names in a NEFF."""

    number: int
    key: str
    file: str


ENGINE_NAMES = {
    "Tensor": Engine(0, "pe", "PE"),
    "Scalar": Engine(1, "act", "Activation"),
    "GpSimd": Engine(2, "pool", "Pool"),
    "Vector": Engine(3, "dve", "DVE"),
    "Sync": Engine(4, "sp", "SP"),
}
QUEUE_NAMES = ("qSPDynamicHW", "qPoolDynamic")
SBUF_VARIABLE = 0
"""The tensors are the variables after it."""

_OPCODES = {
    "LDWEIGHTS": 0x01,
    "MATMUL": 0x02,
    "ACTIVATE": 0x21,
    "ACT_TABLE_LOAD": 0x23,
    "TENSOR_SCALAR": 0x43,
    "COPY": 0x46,
    "EVENT_SEMAPHORE": 0xA0,
    "DRAIN": 0xA2,
    "NOTIFY": 0xA6,
    "ALU_OP": 0xA8,
    "TENSOR_LOAD": 0xAA,
    "SET_ORDERING_MODE": 0xB1,
    "DMA_DIRECT2D": 0xB8,
    "PSEUDO_BRANCH_LABEL": 0xCC,
}
_PSEUDO_DMA = 0xD4
_AT_LEAST, _INCREMENT_WHEN_DONE = 5, 0x13
_START_MARKER, _END_MARKER = 2, 3
_BFLOAT16, _FLOAT32 = 6, 10
_MULTIPLY, _SILU = 6, 36
_PSUM = 0x2000000
_PARTITION_STEP = 0x40000
_BOTH_HALVES = 3
_BY_VARIABLE = 0x10 << 56
_SBUF_ADDRESS, _HBM_ADDRESS = 0x8020_0000_0000, 0x8005_0000_0000


def loaded_code(model: Model, core: int, engine: str) -> bytes:
    """Return an engine's program as a trace stores it."""
    return b"".join(_encode(model, core, engine, compiled=False))


def compiled_code(model: Model, core: int, engine: str) -> bytes:
    """Return an engine's program as a NEFF stores it: with a label, and without the markers."""
    _, first, *others, _ = _encode(model, core, engine, compiled=True)
    return b"".join([first, _blank("PSEUDO_BRANCH_LABEL"), *others])


def _blank(opcode: str) -> bytearray:
    return bytearray([_OPCODES[opcode], INSTRUCTION_BYTES // 4]).ljust(INSTRUCTION_BYTES, b"\0")


def _encode(model: Model, core: int, engine: str, *, compiled: bool) -> list[bytearray]:
    own = model.program[model.program["engine"] == engine]
    waits = model.program[["semaphore", "semaphore_value"]][own["after"]].tolist()
    encoded = []
    for operation, awaited in zip(operations(own), waits, strict=True):
        code = _blank(operation.opcode)
        if operation.after != NONE:
            struct.pack_into("<BB2xI", code, 4, _AT_LEAST, *awaited)
        if operation.queue != NONE:
            _transfer(code, operation, model, core, compiled=compiled)
        elif operation.n:
            _compute(code, operation, model.workload.sbuf)
        elif operation.opcode == "ACT_TABLE_LOAD":
            code[35] = operation.table
        elif operation.opcode == "NOTIFY":
            code[36] = _END_MARKER if operation.pc else _START_MARKER
        encoded.append(code)
    return encoded


def _compute(code: bytearray, operation: Operation, sbuf: SbufLayout) -> None:
    if operation.semaphore != NONE:
        code[6:8] = _INCREMENT_WHEN_DONE, operation.semaphore
    if operation.opcode == "COPY":
        for offset in (12, 44):
            struct.pack_into("<I4h4H", code, offset, sbuf.results, 1, 0, 0, 0, operation.n, 1, 1, 1)
        code[32:35] = _BFLOAT16, _BFLOAT16, operation.m
        return
    source: int
    destination: int | None
    if operation.engine == "Tensor":
        is_matmul = operation.opcode == "MATMUL"
        source, destination = (sbuf.inputs, _PSUM) if is_matmul else (sbuf.weights, None)
        struct.pack_into("<B5xBB", code, 32, _BFLOAT16, operation.k, operation.m)
        if operation.is_fp32:
            code[32:34] = _FLOAT32, _BOTH_HALVES
        code[34] = operation.is_transpose and not is_matmul
    elif operation.opcode == "ACTIVATE":
        source = destination = sbuf.results
        struct.pack_into("<4Bf", code, 32, _BFLOAT16 * 0x11, _BFLOAT16, operation.m, _SILU, 1)
    else:
        source, destination = _PSUM, sbuf.results
        struct.pack_into("<3BxB3xf", code, 32, _FLOAT32, _BFLOAT16, operation.m, _MULTIPLY, 0.125)
    step = sbuf.weights_step if operation.opcode == "LDWEIGHTS" else 1
    for offset, address in ((16, source), (48, destination)):
        if address is not None:
            struct.pack_into("<I3h3H", code, offset, address, step, 0, 0, operation.n, 1, 1)


def _transfer(
    code: bytearray, operation: Operation, model: Model, core: int, *, compiled: bool
) -> None:
    """Describe both sides. The second core's tiles follow those of the first."""
    tensor = model.workload.variables[operation.tensor]
    first = core * tensor.core_step + operation.row * tensor.columns + operation.column
    hbm = first * ELEMENT_BYTES
    layout = model.workload.sbuf
    sbuf = (layout.weights, layout.inputs, layout.results, layout.results)[operation.tensor]
    variable = SBUF_VARIABLE + 1 + operation.tensor
    if compiled:
        code[0] = _PSEUDO_DMA
    hbm += (_BY_VARIABLE if compiled else _HBM_ADDRESS) + (variable << 32)
    sbuf += _BY_VARIABLE + (SBUF_VARIABLE << 32) if compiled else _SBUF_ADDRESS
    rows, whole = operation.m, operation.n * ELEMENT_BYTES
    row_step = 0 if operation.is_broadcast else tensor.columns * ELEMENT_BYTES
    in_hbm = hbm, row_step, 1, rows, 1, whole
    if run := operation.run * ELEMENT_BYTES:
        in_hbm = hbm, rows * run, run, whole // run, rows, run
    sides = [in_hbm, (sbuf, _PARTITION_STEP, 1, rows, 1, whole)]
    for offset, side in zip((16, 40), sides[:: 1 if operation.hbm_read_bytes else -1], strict=True):
        struct.pack_into("<Q2i3H", code, offset, *side)
    code[13:15] = operation.semaphore, DMA_ENGINES
    code[62:64] = _BFLOAT16, _BFLOAT16
