"""Lays out the tuned kernel, with whichever fault is planted in it."""

from itertools import cycle

from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.program import (
    ENGINES,
    INPUTS,
    LOADS,
    NONE,
    OUTPUTS,
    SCRATCH,
    STORES,
    WEIGHTS,
    Assembler,
    Operation,
    Program,
    cycles,
    elementwise,
    trigger,
)
from explorer_db.synth.workload import (
    ARRAY_SIDE,
    BASE_GHZ,
    DMA_ENGINE_BYTES_PER_S,
    DMA_ENGINES,
    ELEMENT_BYTES,
    TENSOR_GHZ,
    TILE_K,
    TILE_M,
    TILE_N,
)

# Lines of the kernel's source. Those of `elementwise` are 17 and 18.
LOAD_LINES = {WEIGHTS: 11, INPUTS: 13, SCRATCH: 22}
STORE_LINES = {OUTPUTS: 19, SCRATCH: 20}
BARRIER_LINE, TRANSPOSE_LINE, MATMUL_LINE = 14, 15, 16
SCALE_LINE = 17

COLD_START_PS = 1_000_000_000
BARRIER_PS, TILES_PER_BARRIER = 40_000_000, 8

_SHORT_RUN, _THIN_RUN, _TINY_COLUMNS = 256, 32, 16
_ACTIVATION_PASSES = 8
_DESCRIPTOR_PS = round(2048 / DMA_ENGINE_BYTES_PER_S * 1e12)
"""However short a run of bytes is, it takes a DMA engine as long as one of 2 KiB."""
_WEIGHTS_CYCLES, _MATMUL_CYCLES = 64, 16
"""What is not hidden of loading weights, and of filling the array."""
_SCALAR_CYCLES = 200
"""What an instruction costs the Scalar engine, however few its elements."""
_TABLE_LOAD_PS = 1_280_000
_LOOK_UP = (("TENSOR_LOAD", 900_000), *[("ALU_OP", 42_000)] * 3)
"""As in real traces, an index is read into a register, and three operations make it an address."""
_GATHERED_ROW_PS = 60_000


def compile_blocked(workload: Tuned) -> Program:
    """Return the program of a working core."""
    return _Kernel(workload).program()


class _Kernel:
    """Methods append instructions, and return the index of the one that signals their end."""

    def __init__(self, workload: Tuned) -> None:
        self._workload, self._fault = workload, workload.fault
        self._code = Assembler()
        self._shares = workload.cores // workload.working_cores
        self._tiles = self._shares * workload.tiles
        self._multiplied = self._finished = NONE
        self._tables = cycle((1, 0))

    def program(self) -> Program:
        if self._fault is Fault.COLD_START:
            for engine in ENGINES:
                self._code.add(Operation(engine, "EVENT_SEMAPHORE", COLD_START_PS))
        for share in range(self._shares):
            self._load(WEIGHTS, share, NONE)
        if self._fault is Fault.SINGLE_BUFFER:
            return self._code.finish(self._in_turns())
        if self._fault is Fault.FULL_SBUF:
            return self._code.finish(self._without_prefetch())
        if self._fault is Fault.RELOADED:
            return self._code.finish(self._reloading())
        if self._fault is Fault.SPILLED:
            return self._code.finish(self._second_pass(self._pipelined(SCRATCH)))
        return self._code.finish(self._pipelined(OUTPUTS))

    def _pipelined(self, results: int) -> int:
        """While a tile is multiplied, load the next one and store the last."""
        loaded = self._load(INPUTS, 0, NONE)
        for tile in range(self._tiles):
            current = loaded
            if tile + 1 < self._tiles:
                loaded = self._load(INPUTS, tile + 1, self._multiplied)
            if tile:
                self._store(results, tile - 1)
            if self._fault is Fault.BARRIERS and tile and tile % TILES_PER_BARRIER == 0:
                wait = Operation("Tensor", "EVENT_SEMAPHORE", BARRIER_PS)
                self._code.add(wait._replace(line=BARRIER_LINE, layer="linear"))
            self._tile(current)
        return self._store(results, self._tiles - 1)

    def _in_turns(self) -> int:
        stored = NONE
        for tile in range(self._tiles):
            self._tile(self._load(INPUTS, tile, stored))
            stored = self._store(OUTPUTS, tile)
        return stored

    def _without_prefetch(self) -> int:
        for tile in range(self._tiles):
            loaded = self._load(INPUTS, tile, self._multiplied)
            if tile:
                self._store(OUTPUTS, tile - 1)
            self._tile(loaded)
        return self._store(OUTPUTS, self._tiles - 1)

    def _reloading(self) -> int:
        """Each block of a tile has a buffer of its own, which is free when it is multiplied."""
        freed = [NONE] * self._workload.steps
        for tile in range(self._tiles):
            loads = [self._load(INPUTS, tile, after) for after in freed]
            if tile:
                self._store(OUTPUTS, tile - 1)
            freed = [self._block(loaded) for loaded in loads]
        return self._store(OUTPUTS, self._tiles - 1)

    def _second_pass(self, saved: int) -> int:
        """Bring each tile back from scratch space, and activate it."""
        loaded = self._load(SCRATCH, 0, saved)
        for tile in range(self._tiles):
            current = loaded
            if tile + 1 < self._tiles:
                loaded = self._load(SCRATCH, tile + 1, self._finished)
            if tile:
                self._store(OUTPUTS, tile - 1)
            for _ in range(self._workload.steps):
                self._finished = self._code.add(elementwise("Scalar", current), signals=True)
        return self._store(OUTPUTS, self._tiles - 1)

    def _tile(self, loaded: int) -> None:
        if self._fault is Fault.TRANSPOSED:
            for _ in range(self._workload.steps * TILE_N // ARRAY_SIDE):
                self._matmul(loaded, ARRAY_SIDE, ARRAY_SIDE, is_transpose=True)
        for _ in range(self._workload.steps):
            self._block(loaded)

    def _block(self, loaded: int) -> int:
        """Accumulate a block of results, then scale and activate it. Return its last matmul."""
        depth = TILE_K // 2 if self._fault is Fault.SMALL_TILES else TILE_K
        if self._fault is Fault.ONE_BANK and self._finished != NONE:
            wait = Operation("Tensor", "EVENT_SEMAPHORE", 50_000, self._finished)
            self._code.add(wait._replace(line=MATMUL_LINE, layer="linear"))
        passes = 2 if self._fault is Fault.FP32 else 1  # For the halves of the weights.
        for step in range(passes * self._workload.steps * TILE_K // depth):
            self._multiplied = self._matmul(NONE if step else loaded, depth, TILE_N)
        self._finished = self._code.add(elementwise("Vector", self._multiplied), signals=True)
        if self._fault is Fault.BROADCAST:
            self._finished = self._broadcast(self._finished)
        ready = self._finished
        for each in self._activation():
            if each.n:
                after, ready = ready, NONE  # The engine's own order holds the later ones.
                self._finished = self._code.add(each._replace(after=after), signals=True)
            else:
                self._code.add(each)  # A load of a table waits for no data.
        return self._multiplied

    def _activation(self) -> list[Operation]:
        """Return what the Scalar engine does with a block."""
        whole = elementwise("Scalar", NONE)
        match self._fault:
            case Fault.SPILLED:
                return []
            case Fault.SLOW_ACTIVATION:
                return [whole] * _ACTIVATION_PASSES
            case Fault.COPIED:
                return [*[whole._replace(opcode="COPY", line=SCALE_LINE)] * 2, whole]
            case Fault.TWO_TABLES:
                load = Operation(
                    "Scalar", "ACT_TABLE_LOAD", _TABLE_LOAD_PS, table=next(self._tables)
                )
                return [load._replace(line=whole.line, layer=whole.layer), whole]
            case Fault.TINY_ACTIVATIONS:
                cost, size = _TINY_COLUMNS + _SCALAR_CYCLES, _TINY_COLUMNS * ELEMENT_BYTES
                tiny = whole._replace(n=_TINY_COLUMNS, cost_ps=cycles(cost, BASE_GHZ))
                tiny = tiny._replace(sbuf_read_bytes=size, sbuf_write_bytes=size)
                return [tiny] * (TILE_N // _TINY_COLUMNS)
        return [whole]

    def _broadcast(self, after: int) -> int:
        """GpSimd stores one row, waits for it to land, and loads it into every partition."""
        columns = self._workload.variables[SCRATCH].columns
        row, whole = columns * ELEMENT_BYTES, ARRAY_SIDE * columns * ELEMENT_BYTES
        move = trigger(LOADS, SCRATCH, after, SCALE_LINE)._replace(layer="silu", n=columns)
        stored = self._code.add(move._replace(m=1, hbm_write_bytes=row, sbuf_read_bytes=row))
        load = move._replace(after=stored, m=ARRAY_SIDE, is_broadcast=True)
        return self._code.add(load._replace(hbm_read_bytes=whole, sbuf_write_bytes=whole))

    def _matmul(self, after: int, depth: int, columns: int, *, is_transpose: bool = False) -> int:
        line = TRANSPOSE_LINE if is_transpose else MATMUL_LINE
        halves = 2 if self._fault is Fault.FP32 else 1
        for opcode, count, width, awaited in (
            ("LDWEIGHTS", halves * _WEIGHTS_CYCLES, TILE_M, after),
            ("MATMUL", halves * columns + _MATMUL_CYCLES, columns, NONE),
        ):
            operation = Operation(
                *("Tensor", opcode, cycles(count, TENSOR_GHZ), awaited, line, "linear"),
                k=depth,
                m=TILE_M,
                n=width,
                sbuf_read_bytes=halves * width * ELEMENT_BYTES,
                is_transpose=is_transpose,
                is_fp32=self._fault is Fault.FP32,
            )
            last = self._code.add(operation, signals=opcode == "MATMUL")
        return last

    def _load(self, tensor: int, tile: int, after: int) -> int:
        """Load a tile, once the instruction `after` has freed its buffer."""
        columns = width = run = self._workload.variables[tensor].columns
        fault = self._fault if tensor == INPUTS else None
        if fault in (Fault.SMALL_LOADS, Fault.ADDRESSES):
            width = run = _SHORT_RUN
        if fault is Fault.STRIDED_LOADS:
            run = _SHORT_RUN
        if tensor == WEIGHTS and self._fault is Fault.THIN_WEIGHTS:
            width = run = _THIN_RUN
        size = ARRAY_SIDE * width * ELEMENT_BYTES
        load = trigger(LOADS, tensor, after, LOAD_LINES[tensor])._replace(
            layer="silu" if tensor == SCRATCH else "linear",
            row=tile * ARRAY_SIDE,
            m=ARRAY_SIDE,
            n=width,
            run=run if run < width else 0,
            packet_ps=ARRAY_SIDE // DMA_ENGINES * (width // run) * _DESCRIPTOR_PS,
            hbm_read_bytes=size,
            sbuf_write_bytes=size,
        )
        if fault is Fault.DESCRIPTORS:
            load = load._replace(cost_ps=ARRAY_SIDE * _GATHERED_ROW_PS)
        for column in range(0, columns, width):
            for opcode, cost in _LOOK_UP if fault is Fault.ADDRESSES else ():
                self._code.add(Operation("GpSimd", opcode, cost, NONE, load.line, load.layer))
            loaded = self._code.add(load._replace(column=column))
        return loaded

    def _store(self, tensor: int, tile: int) -> int:
        """Store the tile that was finished last."""
        columns = self._workload.variables[tensor].columns
        size = ARRAY_SIDE * columns * ELEMENT_BYTES
        store = trigger(STORES, tensor, self._finished, STORE_LINES[tensor])
        store = store._replace(layer="silu", row=tile * ARRAY_SIDE, m=ARRAY_SIDE, n=columns)
        return self._code.add(store._replace(hbm_write_bytes=size, sbuf_read_bytes=size))
