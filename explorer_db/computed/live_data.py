"""The data that is live in a trace's SBUF and PSUM, from the accesses that ran.

Four partitions of each memory stand for all 128. An instruction's operand starts in one of them, so
each is the fullest of its 32.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import flags, to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.lifetimes import Accesses, Integers, Lifetimes, lifetimes
from explorer_db.definitions.address_map import SBUF_STRIDE

PARTITIONS = (0, 32, 64, 96)

ACCESSES = "FROM _on_chip_accesses()"
_PLACED = """
    SELECT
        pcore_idx, memory = 'psum' AS in_psum, direction = 'write' AS is_write, start_ts, end_ts,
        start_address, end_address, partition_start, partition_end, is_dma, instruction_id, transfer_id
    FROM ({})
    WHERE start_address IS NOT NULL AND partition_start IS NOT NULL AND end_ts >= start_ts
    ORDER BY start_ts, instruction_id, transfer_id, start_address, end_address"""
_INCOMPLETE = f"""
    WITH accesses AS ({ACCESSES})
    SELECT DISTINCT pcore_idx, memory FROM _unknown_accesses('accesses')"""
_EXECUTIONS = """
    SELECT execution_start_ts AS start_ts FROM ExecutionInfo
    WHERE execution_start_ts IS NOT NULL ORDER BY ALL"""


@dataclass(frozen=True)
class Memory:
    """One memory of one core. The owners of its lifetimes are rows of `OnChip.accesses`."""

    pcore_idx: int
    partitions: dict[int, Lifetimes]
    is_incomplete: bool


class OnChip:
    """Analyses the rows of a query with the columns of the macro `_on_chip_accesses`."""

    def __init__(self, trace: TraceTables, accesses: str = ACCESSES) -> None:
        self.accesses: pa.Table = trace.rows(_PLACED.format(accesses))
        self._incomplete = {
            (r["pcore_idx"], r["memory"]) for r in trace.rows(_INCOMPLETE).to_pylist()
        }
        self._executions = to_numpy(trace.rows(_EXECUTIONS)["start_ts"])

    def memories(self, name: str) -> Iterator[Memory]:
        """Yield `sbuf` or `psum` for each core that used either, or may have."""
        rows = self.accesses
        if not len(rows):
            return
        core, first, last = (
            to_numpy(rows[c]) for c in ("pcore_idx", "partition_start", "partition_end")
        )
        accesses, is_own = self._separated(), flags(rows["in_psum"]) == (name == "psum")
        cores = {*pc.unique(rows["pcore_idx"]).to_pylist(), *(key[0] for key in self._incomplete)}
        for pcore_idx in sorted(cores - {None}):
            own = np.flatnonzero(is_own & (core == pcore_idx))
            found: dict[bytes, Lifetimes] = {}  # Most often the four see the same accesses.
            partitions = {}
            for partition in PARTITIONS:
                touches = (first[own] <= partition) & (partition <= last[own])
                if (key := touches.tobytes()) not in found:
                    found[key] = _lifetimes(accesses, own[touches], accumulates=name == "psum")
                partitions[partition] = found[key]
            keys = {(each, memory) for each in (pcore_idx, None) for memory in (name, None)}
            yield Memory(pcore_idx, partitions, bool(keys & self._incomplete))

    def _separated(self) -> Accesses:
        """Give each execution addresses of its own, as none reads what another left."""
        start, end, low, last = (
            to_numpy(self.accesses[c])
            for c in ("start_ts", "end_ts", "start_address", "end_address")
        )
        base = np.searchsorted(self._executions, start, side="right") * SBUF_STRIDE
        return Accesses(start, end, base + low, base + last + 1, flags(self.accesses["is_write"]))


def _lifetimes(accesses: Accesses, rows: Integers, *, accumulates: bool) -> Lifetimes:
    found = lifetimes(accesses[rows], accumulates=accumulates)
    base = found.low - found.low % SBUF_STRIDE
    return found._replace(owner=rows[found.owner], low=found.low - base, high=found.high - base)
