"""The compiled kernel: the instructions of one physical core. Both cores run the same ones."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer_db.errors import UsageError
from explorer_db.synth.workload import (
    BASE_GHZ,
    DMA_ENGINES,
    ELEMENT_BYTES,
    TENSOR_GHZ,
    TILE_K,
    TILE_M,
    TILE_N,
    VECTOR_GHZ,
    Tensor,
    Workload,
)

NONE = -1
"""In a field of a program that holds an index: there is none."""

INSTRUCTION_BYTES = 64
SOURCE_FILE = "synthetic/matmul_silu.py"
MODEL_NAME = "synthetic/matmul_silu.neff"


class Queue(NamedTuple):
    """A DMA queue, which one engine fills. Each DMA instruction takes it `cost_ps`."""

    name: str
    type: str
    engine: str
    cost_ps: int


ENGINES = ("Tensor", "Vector", "Scalar", "GpSimd", "Sync")
QUEUES = (
    Queue("qSyncDynamicHW", "hardware_dynamic", "Sync", 540_000),
    Queue("qGpSimdDynamic", "software_dynamic", "GpSimd", 45_000),
)
SEMAPHORES = {
    3: "GpSimd",
    4: "Scalar",
    5: "Tensor",
    6: "Vector",
    8: QUEUES[1].name,
    24: QUEUES[0].name,
}
"""What raises each semaphore, by its number."""

STORES, LOADS = range(len(QUEUES))
WEIGHTS, INPUTS, OUTPUTS, SCRATCH = range(4)
_SEMAPHORE_OF = {owner: number for number, owner in SEMAPHORES.items()}


class Operation(NamedTuple):
    """One instruction. `after` is the index of the instruction whose semaphore it waits for.

    A transfer moves `m` rows of `n` elements, which begin at `row` and `column` of its `tensor`.
    If `run` is set, they lie in HBM in runs of that many. No packet takes less than `packet_ps`.
    One that `is_broadcast` reads the same row `m` times.
    """

    engine: str
    opcode: str
    cost_ps: int
    after: int = NONE
    line: int = NONE
    layer: str = ""
    k: int = 0
    m: int = 0
    n: int = 0
    queue: int = NONE
    tensor: int = NONE
    row: int = 0
    column: int = 0
    hbm_read_bytes: int = 0
    hbm_write_bytes: int = 0
    sbuf_read_bytes: int = 0
    sbuf_write_bytes: int = 0
    run: int = 0
    packet_ps: int = 0
    is_transpose: bool = False
    is_fp32: bool = False
    is_broadcast: bool = False
    table: int = 0
    pc: int = 0
    semaphore: int = NONE
    semaphore_value: int = 0


Program = NDArray[Any]
"""A structured array with the fields of `Operation`. Waits only ever point backwards."""


def tensors(workload: Workload) -> tuple[Tensor, ...]:
    """Return the kernel's arguments: its weights, inputs and outputs."""
    return workload.variables[:SCRATCH]


def transfer_bytes(program: Program) -> NDArray[np.int64]:
    """Return the bytes that each instruction has the DMA engines move."""
    moved: NDArray[np.int64] = program["hbm_read_bytes"] + program["hbm_write_bytes"]
    return moved


def operations(program: Program) -> list[Operation]:
    """Return the instructions one by one."""
    return [Operation(*fields) for fields in program.tolist()]


def compiler_pc(operation: Operation) -> int:
    """Return a position in the compiled program, where a label follows SET_ORDERING_MODE."""
    return 0 if operation.opcode == "SET_ORDERING_MODE" else operation.pc


def compile_kernel(workload: Workload) -> Program:
    """Lay out a double-buffered kernel: one tile loads while the one before it is multiplied."""
    if type(workload) is not Workload:
        raise UsageError("This kernel can be written only as raw files.")
    code = Assembler()
    loaded = _load(code, 0, workload.steps, after=NONE)
    multiplied = activated = NONE
    for tile in range(workload.tiles):
        current = loaded
        if tile + 1 < workload.tiles:
            loaded = _load(code, tile + 1, workload.steps, after=multiplied)
        if activated != NONE:
            _store(code, tile - 1, activated)
        multiplied = _multiply(code, current)
        activated = _activate(code, multiplied)
    return code.finish(after=_store(code, workload.tiles - 1, activated))


def set_up_only(program: Program) -> Program:
    """Return the program of a core that has no part in the kernel."""
    kept: Program = program[program["line"] == NONE]
    kept["after"] = NONE
    for engine in ENGINES:
        own = kept["engine"] == engine
        kept["pc"][own] = np.arange(own.sum())
    return kept


class Assembler:
    """Numbers the instructions of each engine, and counts up the semaphores.

    The NOTIFY at each end of an engine's program is the runtime's, and marks the execution.
    """

    def __init__(self) -> None:
        self._operations: list[Operation] = []
        self._pcs: Counter[str] = Counter()
        self._values: Counter[str] = Counter()
        for engine in ENGINES:
            self.add(Operation(engine, "NOTIFY", 10_000))
            self.add(Operation(engine, "SET_ORDERING_MODE", 70_000))
        self.add(Operation("Scalar", "ACT_TABLE_LOAD", 1_280_000))

    def add(self, operation: Operation, *, signals: bool = False) -> int:
        """Append an instruction and return its index. A transfer always signals its end."""
        operation = operation._replace(pc=self._pcs[operation.engine])
        self._pcs[operation.engine] += 1
        is_transfer = operation.queue != NONE
        if signals or is_transfer:
            owner = QUEUES[operation.queue].name if is_transfer else operation.engine
            self._values[owner] += DMA_ENGINES if is_transfer else 1
            operation = operation._replace(
                semaphore=_SEMAPHORE_OF[owner], semaphore_value=self._values[owner]
            )
        self._operations.append(operation)
        return len(self._operations) - 1

    def finish(self, after: int) -> Program:
        """End each engine's program once an instruction is done, and return the whole."""
        for engine in ENGINES:
            self.add(Operation(engine, "EVENT_SEMAPHORE", 50_000, after))
            self.add(Operation(engine, "DRAIN", 30_000))
            self.add(Operation(engine, "NOTIFY", 10_000))
        columns = [np.array(values) for values in zip(*self._operations, strict=True)]
        types = [column.dtype for column in columns]
        return np.array(self._operations, list(zip(Operation._fields, types, strict=True)))


def cycles(count: int, ghz: float) -> int:
    """Return the time of some cycles of a clock, in picoseconds."""
    return round(count / ghz * 1000)


def trigger(queue: int, tensor: int, after: int, line: int) -> Operation:
    """Return the instruction that triggers a transfer, as yet without a shape."""
    _, _, engine, cost_ps = QUEUES[queue]
    return Operation(engine, "DMA_DIRECT2D", cost_ps, after, line, queue=queue, tensor=tensor)


def elementwise(engine: str, after: int) -> Operation:
    """Return Vector's scaling of a tile out of PSUM, or Scalar's activation of it."""
    row = TILE_N * ELEMENT_BYTES
    opcode, ghz, line, read = {
        "Vector": ("TENSOR_SCALAR", VECTOR_GHZ, 17, 0),
        "Scalar": ("ACTIVATE", BASE_GHZ, 18, row),
    }[engine]
    operation = Operation(engine, opcode, cycles(TILE_N + 200, ghz), after, line, "silu")
    return operation._replace(m=TILE_M, n=TILE_N, sbuf_read_bytes=read, sbuf_write_bytes=row)


def _load(code: Assembler, tile: int, steps: int, after: int) -> list[tuple[int, int]]:
    """Load one tile's operands, once the matmul `after` has freed their buffer."""
    if after != NONE:
        code.add(Operation(QUEUES[LOADS].engine, "EVENT_SEMAPHORE", 50_000, after))

    def one(tensor: int, row: int, column: int, columns: int, line: int) -> int:
        size = TILE_K * columns * ELEMENT_BYTES
        load = trigger(LOADS, tensor, NONE, line)
        load = load._replace(row=row, column=column, m=TILE_K, n=columns)
        return code.add(load._replace(layer="linear", hbm_read_bytes=size, sbuf_write_bytes=size))

    return [
        (one(WEIGHTS, row, tile * TILE_M, TILE_M, 14), one(INPUTS, row, 0, TILE_N, 15))
        for row in range(0, steps * TILE_K, TILE_K)
    ]


def _multiply(code: Assembler, operands: list[tuple[int, int]]) -> int:
    """Accumulate one tile in PSUM. As in real traces, an engine's bytes are per partition."""
    tile = Operation("Tensor", "", 0, line=16, layer="linear", k=TILE_K, m=TILE_M)
    last = NONE
    for weights, inputs in operands:
        for opcode, after, columns in (("LDWEIGHTS", weights, TILE_M), ("MATMUL", inputs, TILE_N)):
            operation = tile._replace(
                opcode=opcode,
                after=after,
                n=columns,
                cost_ps=cycles(columns + TILE_K, TENSOR_GHZ),
                sbuf_read_bytes=columns * ELEMENT_BYTES,
            )
            last = code.add(operation, signals=opcode == "MATMUL")
    return last


def _activate(code: Assembler, after: int) -> int:
    """Scale a tile out of PSUM on Vector, then apply the activation on Scalar."""
    for engine in ("Vector", "Scalar"):
        after = code.add(elementwise(engine, after), signals=True)
    return after


def _store(code: Assembler, tile: int, after: int) -> int:
    size = TILE_M * TILE_N * ELEMENT_BYTES
    store = trigger(STORES, OUTPUTS, after, 19)._replace(row=tile * TILE_M, m=TILE_M, n=TILE_N)
    return code.add(store._replace(layer="silu", hbm_write_bytes=size, sbuf_read_bytes=size))


def multiply_adds(program: Program) -> NDArray[np.int64]:
    """Return the multiply-adds of each instruction."""
    return np.where(program["opcode"] == "MATMUL", program["k"] * program["m"] * program["n"], 0)
