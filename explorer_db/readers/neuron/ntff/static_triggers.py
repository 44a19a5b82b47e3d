"""Finds the instructions that trigger static transfers, without the NEFF."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Core
from explorer_db.readers.neuron.neff.column_ops import from_rows
from explorer_db.readers.neuron.neff.transfers import TRANSFER_COLUMNS
from explorer_db.readers.neuron.programs import Code, Integers

_QUEUE_BYTES, _TAIL_REGISTER = 0x1000, 0x38
"""A DMA engine has a page of registers for each queue, after one of its own."""
_ENGINE_BYTES = 0x20000


def static_triggers(part: Core, code: Code, writes: Integers) -> pa.Table:
    """Match the compiled WRITE instructions in the slots `writes` to blocks of descriptors.

    A trigger writes to its queue's tail register, and a queue runs its blocks by ascending id. A
    queue that has not as many triggers as blocks is left out. The columns are TRANSFER_COLUMNS.
    """
    blocks: dict[tuple[int, str], set[int]] = defaultdict(set)
    for share in part.queues:
        blocks[share.idx, share.name].update(block.id for block in share.blocks if block.packets)
    listed = [(*queue, sorted(ids)) for queue, ids in blocks.items() if ids]
    page, register = np.divmod(code.view("<u4")[writes, 4] % _ENGINE_BYTES, _QUEUE_BYTES)
    numbers = [number for number, _, _ in listed]
    rows: list[dict[str, object]] = []
    for number, name, ids in listed:
        own = writes[(page == number + 1) & (register == _TAIL_REGISTER)].tolist()
        if len(own) == len(ids) and numbers.count(number) == 1:
            rows += (
                {"slot": s, "queue": name, "block_id": i} for s, i in zip(own, ids, strict=True)
            )
    return from_rows(rows, **TRANSFER_COLUMNS)
