"""Reads an execution's instructions and transfers.

An export made without DGE notifications has the packets of dynamic DMA but not its transfers, so
those are put together here.
"""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import texts
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.execution import Execution
from explorer_db.definitions.operand_text.dma_sizes import DMA_SIZES


@dataclass(frozen=True)
class Rows:
    """Both tables are in order of start. `packets` is SQL for a table like DmaPacket."""

    instructions: pa.Table
    transfers: pa.Table
    packets: str


def read_rows(trace: TraceTables, run: Execution, dma_opcodes: tuple[str, ...]) -> Rows:
    """Return the rows of the steps that begin within an execution."""

    def sql(name: str, **more: object) -> str:
        text = (Path(__file__).parent / name).read_text(encoding="utf-8")
        return text.format(start=run.start, end=run.end, **more)

    instructions, transfers = trace.rows(sql("instructions.sql")), trace.rows(sql("transfers.sql"))
    moves = instructions["id"].filter(pc.is_in(instructions["opcode"], texts(dma_opcodes)))
    if pc.all(pc.is_in(moves, transfers["trigger_id"].drop_null()), min_count=0).as_py():
        return Rows(instructions, transfers, "_kernel_packets()")
    packets = sql("packets.sql")
    made = trace.rows(sql("regrouped.sql", packets=packets, opcodes=dma_opcodes, sizes=DMA_SIZES))
    if not made.num_rows:
        return Rows(instructions, transfers, "_kernel_packets()")
    transfers = pa.concat_tables([transfers, made], promote_options="permissive")
    order = [(name, "ascending") for name in ("start_ts", "end_ts", "core", "id")]
    return Rows(instructions, transfers.sort_by(order), f"({packets})")
