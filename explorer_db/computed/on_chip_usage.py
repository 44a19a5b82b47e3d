"""SbufUsage and PsumUsage: how full the memories are, with a row wherever that changes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.common.arrays import table_of
from explorer_db.computed.base import TraceTables
from explorer_db.computed.lifetimes import Integers
from explorer_db.computed.live_data import Memory, OnChip
from explorer_db.definitions.address_map import PSUM_BANK_BYTES

_PSUM_BANKS = 8
_FACTS = """
    SELECT
        (SELECT max(partition_bytes) FROM _sbuf_sizes()) AS partition_bytes,
        least(
            (SELECT min(start_ts) FROM Instruction),
            (SELECT greatest(min(execution_start_ts), min(kept_from_ts)) FROM Trace, ExecutionInfo)
        ) AS first_ts"""


class _Spans(NamedTuple):
    start: Integers
    end: Integers
    amount: Integers


def compute(trace: TraceTables) -> dict[str, pa.Table]:
    """Return both tables. SbufUsage has no rows for a chip whose SBUF is of unknown size."""
    return usage(trace, OnChip(trace))


def usage(trace: TraceTables, on_chip: OnChip) -> dict[str, pa.Table]:
    """Return both tables for the given accesses."""
    [facts] = trace.rows(_FACTS).to_pylist()
    size, first_ts = facts["partition_bytes"], facts["first_ts"] or 0
    tables = {"PsumUsage": [_psum(memory, first_ts) for memory in on_chip.memories("psum")]}
    if size:
        tables["SbufUsage"] = [_sbuf(memory, first_ts, size) for memory in on_chip.memories("sbuf")]
    return {name: pa.concat_tables(cores) for name, cores in tables.items() if cores}


def _sbuf(memory: Memory, first_ts: int, size: int) -> pa.Table:
    spans = [
        _Spans(live.start, live.end, live.high - live.low) for live in memory.partitions.values()
    ]
    times, held = _levels(spans, first_ts)
    return _samples(memory, times, held / size, [f"partition_{at}" for at in memory.partitions])


def _psum(memory: Memory, first_ts: int) -> pa.Table:
    """A bank is full while any of its bytes is live, in any partition."""
    distinct = {id(live): live for live in memory.partitions.values()}.values()
    _, low, high, start, end = map(np.concatenate, zip(*distinct, strict=True))
    spans = []
    for bank in range(_PSUM_BANKS):
        inside = (low < (bank + 1) * PSUM_BANK_BYTES) & (high > bank * PSUM_BANK_BYTES)
        spans.append(_Spans(start[inside], end[inside], (high - low)[inside]))
    times, held = _levels(spans, first_ts)
    return _samples(memory, times, (held > 0) * 1.0, [f"bank_{at}" for at in range(_PSUM_BANKS)])


def _levels(parts: Sequence[_Spans], first_ts: int) -> tuple[Integers, Integers]:
    """Return every bound of the spans, from `first_ts` on, and what each part holds after each."""
    times = np.unique(np.concatenate([[first_ts], *(t for p in parts for t in (p.start, p.end))]))
    changes = np.zeros((len(parts), len(times)), np.int64)
    for change, part in zip(changes, parts, strict=True):
        np.add.at(change, np.searchsorted(times, part.start), part.amount)
        np.subtract.at(change, np.searchsorted(times, part.end), part.amount)
    return times, changes.cumsum(axis=1)


def _samples(
    memory: Memory, times: Integers, shares: NDArray[np.float64], names: Sequence[str]
) -> pa.Table:
    changed = np.append(True, (shares[:, 1:] != shares[:, :-1]).any(axis=0))
    times, shares = times[changed], shares[:, changed]
    return table_of(
        {
            "timestamp": times,
            "avg_util_percent": shares.mean(axis=0),
            **{f"{name}_util_percent": share for name, share in zip(names, shares, strict=True)},
            "pcore_idx": np.full(len(times), memory.pcore_idx),
            "is_incomplete": np.full(len(times), memory.is_incomplete),
        }
    )
