"""SbufUsage and PsumUsage: how full the memories are, with a row wherever that changes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.common.arrays import table_of
from explorer_db.computed.base import TraceTables
from explorer_db.computed.lifetimes import Integers
from explorer_db.computed.live_data import PARTITIONS, Memory, OnChip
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
    psums = zip(on_chip.psum_by_vendor_rule(), on_chip.psum(), strict=True)
    tables = {"PsumUsage": [_psum(*pair, first_ts) for pair in psums]}
    if size:
        tables["SbufUsage"] = [_sbuf(memory, first_ts, size) for memory in on_chip.sbuf()]
    return {name: pa.concat_tables(cores) for name, cores in tables.items() if cores}


def _sbuf(memory: Memory, first_ts: int, size: int) -> pa.Table:
    lives = memory.partitions.values()
    times, held = _levels([_Spans(e.start, e.end, e.high - e.low) for e in lives], first_ts)
    shares = {f"partition_{at}": row / size for at, row in zip(PARTITIONS, held, strict=True)}
    return _samples(memory, times, shares | {"avg": held.mean(axis=0) / size})


def _psum(by_vendor_rule: Memory, memory: Memory, first_ts: int) -> pa.Table:
    times, live = _levels([*_banks(by_vendor_rule), *_banks(memory)], first_ts)
    full, held = np.split(live > 0, 2)
    shares = {f"bank_{at}": row * 1.0 for at, row in enumerate(full)}
    return _samples(memory, times, shares | {"avg": full.mean(axis=0), "held": held.mean(axis=0)})


def _banks(memory: Memory) -> Iterator[_Spans]:
    """Yield when each bank has live bytes, in any partition."""
    distinct = {id(live): live for live in memory.partitions.values()}.values()
    _, low, high, start, end = map(np.concatenate, zip(*distinct, strict=True))
    for bank in range(_PSUM_BANKS):
        inside = (low < (bank + 1) * PSUM_BANK_BYTES) & (high > bank * PSUM_BANK_BYTES)
        yield _Spans(start[inside], end[inside], (high - low)[inside])


def _levels(parts: Sequence[_Spans], first_ts: int) -> tuple[Integers, Integers]:
    """Return every bound of the spans, from `first_ts` on, and what each part holds after each."""
    times = np.unique(np.concatenate([[first_ts], *(t for p in parts for t in (p.start, p.end))]))
    changes = np.zeros((len(parts), len(times)), np.int64)
    for change, part in zip(changes, parts, strict=True):
        np.add.at(change, np.searchsorted(times, part.start), part.amount)
        np.subtract.at(change, np.searchsorted(times, part.end), part.amount)
    return times, changes.cumsum(axis=1)


def _samples(memory: Memory, times: Integers, shares: dict[str, NDArray[np.float64]]) -> pa.Table:
    changes = np.logical_or.reduce([share[1:] != share[:-1] for share in shares.values()])
    at = np.flatnonzero(np.append(True, changes))
    return table_of(
        {
            "timestamp": times[at],
            **{f"{name}_util_percent": share[at] for name, share in shares.items()},
            "pcore_idx": np.full(len(at), memory.pcore_idx),
            "is_incomplete": np.full(len(at), memory.is_incomplete),
        }
    )
