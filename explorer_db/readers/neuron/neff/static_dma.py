"""The transfers that the compiler laid out, and the instructions that trigger them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from explorer_db.readers.neuron.neff.access_patterns import (
    PARTITION_BYTES,
    partition_columns,
    partitions,
)
from explorer_db.readers.neuron.neff.column_ops import bracketed, from_rows
from explorer_db.readers.neuron.neff.definitions import SBUF, SCRATCH, Access, StaticTransfer
from explorer_db.readers.neuron.neff.header import c_string
from explorer_db.readers.neuron.neff.model import Subgraph
from explorer_db.readers.neuron.neff.transfers import (
    BYTE_COLUMNS,
    TRANSFER_COLUMNS,
    Transfers,
    semaphore_label,
)
from explorer_db.readers.neuron.programs import Code

TRIGGER = 0xC1
_QUEUE_COLUMNS = {
    "in": "input_queue_bytes",
    "out": "output_queue_bytes",
    "data": "weight_queue_bytes",
}


def static_transfers(subgraph: Subgraph, code: Code) -> Transfers:
    """Describe the static transfers, given the compiled instruction of each slot."""
    uses = Counter((transfer.queue, transfer.id) for transfer in subgraph.transfers)
    # Functions number their transfers separately, and a trigger does not say which one it means.
    transfers = {(t.queue, t.id): t for t in subgraph.transfers if uses[t.queue, t.id] == 1}
    triggers = {}
    for slot in np.flatnonzero(code[:, 0] == TRIGGER).tolist():
        fields = code[slot].tobytes()
        key = c_string(fields[12:44]), int.from_bytes(fields[48:52], "little")
        # With bytes 44-47 set, the number is a count of descriptors rather than a transfer.
        if key in transfers and not any(fields[44:48]):
            triggers[slot] = key
    slots = {key: slot for slot, key in reversed(triggers.items())}
    rows = [
        _row(transfer, subgraph.semaphore_names) | {"slot": slots.get(key)}
        for key, transfer in transfers.items()
    ]
    loads = [
        {"slot": slot, "variable": name, "bytes": size}
        for slot, key in triggers.items()
        for name, size in _loads(transfers[key]).items()
    ]
    sizes = [_sizes(transfers[key]) for key in triggers.values()]
    return Transfers(
        np.array(list(triggers), dtype=np.int64),
        from_rows(sizes, **dict.fromkeys(BYTE_COLUMNS, int)),
        from_rows(rows, **TRANSFER_COLUMNS),
        from_rows(loads, slot=int, variable=str, bytes=int),
    )


def _sizes(transfer: StaticTransfer) -> dict[str, int]:
    sizes = dict.fromkeys(BYTE_COLUMNS[:6], 0)
    for reads, write in transfer.descriptors:
        for side, access in (*(("read", read) for read in reads), ("write", write)):
            memory = "sbuf" if access.variable.place == SBUF else "hbm"
            sizes[f"{memory}_{side}_bytes"] += access.size
        if write.variable.place == SBUF:
            sizes["spill_reload_bytes"] += sum(r.size for r in reads if r.variable.place == SCRATCH)
        elif write.variable.place == SCRATCH and any(r.variable.place == SBUF for r in reads):
            sizes["spill_save_bytes"] += write.size
    if column := _QUEUE_COLUMNS.get(transfer.queue_type or ""):
        sizes[column] = sum(write.size for write in transfer.writes)
    return sizes


def _loads(transfer: StaticTransfer) -> Counter[str]:
    loads = Counter[str]()
    for reads, write in transfer.descriptors:
        for read in reads:
            if write.variable.place == SBUF and read.variable.place != SBUF:
                loads[read.variable.name] += read.size
    return loads


def _row(transfer: StaticTransfer, semaphore_names: Mapping[int, str]) -> dict[str, Any]:
    reads, writes, semaphore = transfer.reads, transfer.writes, transfer.semaphore
    in_hbm = [
        list(dict.fromkeys(a.variable.name for a in side if a.variable.place != SBUF))
        for side in (reads, writes)
    ]
    write_steps = [list(write.steps) for write in writes]
    row = {
        "queue": transfer.queue,
        "block_id": transfer.id,
        "op": ",".join(transfer.ops),
        "variable": ",".join(in_hbm[0] or in_hbm[1]) or SBUF,
        "source": f"[{_places(reads)}]",
        "dest": _places(writes),
        "transfer_bytes": sum(write.size for write in writes),
        "read_steps": str([list(read.steps) for read in reads]),
        "write_steps": str(write_steps[0] if len(writes) == 1 else write_steps),
        "read_offset": bracketed(
            [bracketed([hex(read.offset) for read in each]) for each, _ in transfer.descriptors]
        ),
        "write_offset": bracketed([hex(write.offset) for write in writes]),
    }
    if semaphore is not None:
        row["semaphore_id"] = semaphore_label(semaphore, semaphore_names.get(semaphore))
    return row | _side("read", reads) | _side("write", writes)


def _places(accesses: list[Access]) -> str:
    return bracketed(list(dict.fromkeys(access.variable.place for access in accesses)))


def _side(side: str, accesses: list[Access]) -> dict[str, Any]:
    touched = (
        partitions(access.offset // PARTITION_BYTES, access.sizes, access.steps)
        for access in accesses
        if access.variable.place == SBUF
    )
    return partition_columns(side, touched) | {
        f"{side}_bytes": sum(access.size for access in accesses),
        f"{side}_shape": str([list(access.sizes) for access in accesses]),
    }
