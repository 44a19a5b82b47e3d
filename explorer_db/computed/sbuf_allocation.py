"""SbufAllocation: each live range of SBUF, with the instruction or the transfer that filled it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import coded, flags, gathered, table_of, to_arrow, to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.lifetimes import Flags, Integers
from explorer_db.computed.live_data import OnChip

_SOURCES = ("unknown", "instruction", "dma")
_INSTRUCTIONS = (
    "SELECT id, opcode, operands, hlo_name FROM _real_instructions() WHERE id IS NOT NULL"
)
_TRANSFERS = """
    SELECT
        id, queue_name, block_id,
        CASE WHEN variable NOT IN ('', 'SB', 'unknown') THEN variable END AS tensor_name
    FROM DmaPacketAggregated WHERE id IS NOT NULL"""


def compute(trace: TraceTables) -> dict[str, pa.Table]:
    """Return the table."""
    on_chip = OnChip(trace)
    parts = [
        table_of(
            {
                "owner": live.owner,
                "start_ts": live.start,
                "end_ts": live.end,
                "start_address": live.low,
                "end_address": live.high - 1,
                "partition": np.full(len(live.owner), partition),
                "pcore_idx": np.full(len(live.owner), memory.pcore_idx),
                "is_incomplete": np.full(len(live.owner), memory.is_incomplete),
            }
        )
        for memory in on_chip.sbuf()
        for partition, live in memory.partitions.items()
    ]
    if not parts:
        return {}
    ranges = pa.concat_tables(parts)
    columns = {name: ranges[name] for name in ranges.column_names if name != "owner"}
    owners = _owners(trace, on_chip.accesses, to_numpy(ranges["owner"]))
    return {"SbufAllocation": table_of(columns | owners)}


def _owners(trace: TraceTables, accesses: pa.Table, owner: Integers) -> dict[str, pa.Array]:
    """Describe the accesses at `owner`. A read owns what nothing is known to have written."""
    is_write, is_dma = flags(accesses["is_write"])[owner], flags(accesses["is_dma"])[owner]
    instructions, transfers = trace.rows(_INSTRUCTIONS), trace.rows(_TRANSFERS)

    def rows_in(table: pa.Table, ids: str, wanted: Flags) -> Integers:
        found = pc.index_in(accesses[ids], table["id"].combine_chunks())
        return np.where(wanted, to_numpy(found, missing=-1)[owner], -1)

    instruction = rows_in(instructions, "instruction_id", is_write)
    transfer = rows_in(transfers, "transfer_id", is_write)
    return {
        "op_source_type": coded(is_write * (1 + is_dma), _SOURCES),
        "instruction_id": instructions["id"].take(to_arrow(instruction, instruction >= 0)),
        "transfer_id": transfers["id"].take(to_arrow(transfer, transfer >= 0)),
        **gathered(instructions.select(["hlo_name"]), instruction),
        **gathered(instructions.select(["opcode", "operands"]), np.where(is_dma, -1, instruction)),
        **gathered(transfers.drop_columns("id"), transfer),
    }
