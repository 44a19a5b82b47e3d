"""The columns that are the same in every execution, worked out once for each instruction."""

from typing import Any

import pyarrow as pa

from explorer_db.synth.program import (
    NONE,
    QUEUES,
    SEMAPHORES,
    SOURCE_FILE,
    Operation,
    Program,
    compiler_pc,
    multiply_adds,
    operations,
    tensors,
)
from explorer_db.synth.workload import DMA_ENGINES, Workload
from tests.simulation.summary import BYTE_COLUMNS

_PLACES = {"WEIGHT": "WEIGHT", "IN": "INPUT", "OUT": "OUTPUT"}


def listing(program: Program) -> pa.Table:
    """Return columns of `Instruction`, with a row for each instruction."""
    every = operations(program)
    flops = (2 * multiply_adds(program)).tolist()
    return pa.Table.from_pylist(
        [
            _instruction(index, operation, flops[index]) | {"operands": _text(operation, every)}
            for index, operation in enumerate(every)
        ]
    )


def transfer_listing(workload: Workload, program: Program) -> pa.Table:
    """Return columns that `DmaPacket` and `DmaPacketAggregated` share, for each transfer."""
    rows = []
    for transfer in operations(program[program["queue"] != NONE]):
        queue, tensor = QUEUES[transfer.queue], tensors(workload)[transfer.tensor]
        place = _PLACES[tensor.type]
        source, dest = (place, "SB") if transfer.hbm_read_bytes else ("SB", place)
        rows.append(
            {
                "queue_idx": transfer.queue,
                "queue_name": queue.name,
                "queue_type": queue.type,
                "variable": tensor.name,
                "op": "copy",
                "source": f"[[{source}]]",
                "dest": f"[{dest}]",
                "semaphore_id": _semaphore(transfer),
                "is_cc_dma": False,
                "is_duplicate": False,
            }
        )
    return pa.Table.from_pylist(rows)


def _instruction(index: int, operation: Operation, flops: int) -> dict[str, Any]:
    from_source = {
        "compiler_pc": compiler_pc(operation),
        "raw_bir_id": index,
        "bir_id": f"sg0000:{index}",
        "bir_instruction_name": f"I-{index}-0",
        "layer": operation.layer,
        "nki_source_location": f"{SOURCE_FILE}:{operation.line}",
        "tensor_instruction_type": "REGULAR",
    }
    return {
        "engine": operation.engine,
        "timeline_track": "TensorMatrix" if operation.opcode == "MATMUL" else operation.engine,
        "opcode": operation.opcode,
        "pc": operation.pc,
        "raw_flops": flops or None,
        "adjusted_flops": flops or None,
        "scalar_activation_fn": "SILU" if operation.opcode == "ACTIVATE" else None,
        **{name: getattr(operation, name) or None for name in BYTE_COLUMNS},
        **(dict.fromkeys(from_source) if operation.line == NONE else from_source),
    }


def _semaphore(operation: Operation) -> str:
    return f"S[{operation.semaphore}] ({SEMAPHORES[operation.semaphore]})"


def _text(operation: Operation, every: list[Operation]) -> str:
    """Return the operands as the vendor prints them: the wait, the signal, then the data."""
    parts = []
    if operation.after != NONE:
        awaited = every[operation.after]
        parts.append(f"{_semaphore(awaited)}>={awaited.semaphore_value}")
    if operation.queue != NONE:
        parts.append(f"semaphore={operation.semaphore} sem_increment={DMA_ENGINES}")
    elif operation.semaphore != NONE:
        parts.append(f"{_semaphore(operation)}++@complete")
    if operation.n and operation.queue == NONE:
        pattern = f"[1,0,0][{operation.n},1,1]"
        parts.append(f"src=bfloat16@0x4000{pattern}")
        if operation.opcode != "LDWEIGHTS":
            parts.append(f"dst=0x2000000{pattern}")
        parts.append(f"{operation.k}*{operation.m}" if operation.k else f"channels={operation.m}")
    return " ".join(parts) + " "
