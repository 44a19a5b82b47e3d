"""Lifetime analysis: which write's data each address holds, and until when.

A byte is live from the start of a write to the latest end of that write and of its reads, or until
it is written again. Accesses count in order of start, reads first.

Runs of accesses are summarised as step functions of the address, and neighbouring runs are merged
in pairs, as in a merge sort. A summary has at most two steps for each access, so the work is
n log n however the ranges overlap.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_NO_ACCESS = np.iinfo(np.int64).max
_NO_TIME = np.iinfo(np.int64).min
_ADDRESS_BITS = 40
_ADDRESS_MASK = (1 << _ADDRESS_BITS) - 1
_CHUNK_ACCESSES = 1 << 14  # Their summaries stay in the processor's cache.


@dataclass(frozen=True)
class Accesses:
    """Reads and writes of the addresses from `low` up to `high`, which is outside the range.

    If a write that `may_accumulate` is followed by another before any read, it is a partial sum and
    lasts until that write.
    """

    start: Integers
    end: Integers
    low: Integers
    high: Integers
    is_write: Flags
    may_accumulate: Flags

    def __getitem__(self, at: Integers | Flags | slice) -> Self:
        return type(self)(*(column[at] for column in vars(self).values()))


class Lifetimes(NamedTuple):
    """Disjoint rectangles of addresses and time. `high` and `end` are outside them.

    `owner` indexes the access that wrote the data. If nothing did, it is the first read.
    """

    owner: Integers
    low: Integers
    high: Integers
    start: Integers
    end: Integers


class _Steps(NamedTuple):
    """What each run of accesses does to the addresses from one key up to the next.

    A key is a run's number and an address. Each run's last step is of untouched addresses.
    """

    key: Integers
    first: Integers
    early_end: Integers  # Of the reads before the first write.
    first_write: Integers
    last_write: Integers
    late_end: Integers  # Of the reads after the last write.


class _Pieces(NamedTuple):
    """Ranges of one owner each, with the latest end of their reads and the write that follows."""

    owner: Integers
    low: Integers
    high: Integers
    read_end: Integers
    next_write: Integers


def lifetimes(accesses: Accesses) -> Lifetimes:
    """Return the lifetimes of one memory's data, by owner and address."""
    order = np.lexsort((accesses.is_write, accesses.start))
    order = order[(accesses.high > accesses.low)[order]]
    if not len(order):
        return Lifetimes(order, order, order, order, order)
    ordered = accesses[order]
    owner, low, high, read_end, next_write = _pieces(ordered)
    is_replaced = next_write != _NO_ACCESS
    replaced = ordered.start[np.where(is_replaced, next_write, 0)]
    end = np.where(ordered.is_write[owner], np.maximum(read_end, ordered.end[owner]), read_end)
    is_partial_sum = ordered.may_accumulate[owner] & (read_end == _NO_TIME)
    is_cut = is_replaced & ((replaced < end) | is_partial_sum)
    start, end = ordered.start[owner], np.where(is_cut, replaced, end)
    lasts = end > start
    return _joined(Lifetimes(*(column[lasts] for column in (order[owner], low, high, start, end))))


def _pieces(accesses: Accesses) -> _Pieces:
    """Cut the addresses of accesses, which are in order, by what happens to them next."""
    pieces: list[_Pieces] = []
    chunks = []
    for number, first in enumerate(range(0, len(accesses.start), _CHUNK_ACCESSES)):
        chunk = _reduce(_steps(accesses[first : first + _CHUNK_ACCESSES], first), pieces)
        chunks.append(chunk._replace(key=chunk.key | number << _ADDRESS_BITS))
    whole = _reduce(_Steps(*map(np.concatenate, zip(*chunks, strict=True))), pieces)
    key, never = whole.key, np.full(len(whole.key), _NO_ACCESS)
    is_written, is_read_first = whole.last_write != _NO_ACCESS, whole.first < whole.first_write
    pieces.append(_chosen(is_written, key, whole.last_write, whole.late_end, never))
    pieces.append(_chosen(is_read_first, key, whole.first, whole.early_end, whole.first_write))
    return _Pieces(*map(np.concatenate, zip(*pieces, strict=True)))


def _steps(accesses: Accesses, first: int) -> _Steps:
    """Make a run of each access. They are numbered from `first`."""

    def stepped(inside: Integers, outside: Integers | int) -> Integers:
        return np.column_stack(np.broadcast_arrays(inside, outside)).ravel()

    run = np.arange(len(accesses.start))
    write = np.where(accesses.is_write, run + first, _NO_ACCESS)
    return _Steps(
        stepped(run << _ADDRESS_BITS | accesses.low, run << _ADDRESS_BITS | accesses.high),
        stepped(run + first, _NO_ACCESS),
        stepped(np.where(accesses.is_write, _NO_TIME, accesses.end), _NO_TIME),
        stepped(write, _NO_ACCESS),
        stepped(write, _NO_ACCESS),
        np.full(2 * len(run), _NO_TIME),
    )


def _reduce(steps: _Steps, pieces: list[_Pieces]) -> _Steps:
    """Merge all runs into one, and add what is overwritten within it to `pieces`."""
    while steps.key[-1] >> _ADDRESS_BITS:
        steps, ended = _merge_pairs(steps)
        pieces.append(ended)
    return steps


def _merge_pairs(steps: _Steps) -> tuple[_Steps, _Pieces]:
    run = steps.key >> _ADDRESS_BITS
    key = run >> 1 << _ADDRESS_BITS | steps.key & _ADDRESS_MASK
    order = np.argsort(key, kind="stable")
    key, is_later = key[order], (run & 1).astype(bool)[order]
    distinct = np.append(key[1:] != key[:-1], True)
    key = key[distinct]
    # Before a run's first step these find an earlier run's last, or -1: untouched either way.
    earlier = np.maximum.accumulate(np.where(is_later, -1, order))[distinct]
    later = np.maximum.accumulate(np.where(is_later, order, -1))[distinct]
    a = _Steps(*(column[earlier] for column in steps))
    b = _Steps(*(column[later] for column in steps))

    a_wrote, b_wrote = a.first_write != _NO_ACCESS, b.first_write != _NO_ACCESS
    carried = np.where(a_wrote, np.maximum(a.late_end, b.early_end), _NO_TIME)
    merged = _Steps(
        key,
        np.minimum(a.first, b.first),
        np.where(a_wrote, a.early_end, np.maximum(a.early_end, b.early_end)),
        np.minimum(a.first_write, b.first_write),
        np.where(b_wrote, b.last_write, a.last_write),
        np.where(b_wrote, b.late_end, carried),
    )
    differs = np.logical_or.reduce([column[1:] != column[:-1] for column in merged[1:]])
    kept = np.flatnonzero(np.append(True, differs))
    ended = _chosen(a_wrote & b_wrote, key, a.last_write, carried, b.first_write)
    return _Steps(*(column[kept] for column in merged)), ended


def _chosen(
    wanted: Flags, key: Integers, owner: Integers, read_end: Integers, next_write: Integers
) -> _Pieces:
    at = np.flatnonzero(wanted)
    low, high = key[at] & _ADDRESS_MASK, key[at + 1] & _ADDRESS_MASK
    return _Pieces(owner[at], low, high, read_end[at], next_write[at])


def _joined(pieces: Lifetimes) -> Lifetimes:
    """Join the neighbouring pieces of one owner that end together."""
    order = np.lexsort((pieces.low, pieces.owner))
    owner, low, high, start, end = (column[order] for column in pieces)
    opens = np.ones(len(order), bool)
    opens[1:] = (owner[1:] != owner[:-1]) | (low[1:] != high[:-1]) | (end[1:] != end[:-1])
    return Lifetimes(owner[opens], low[opens], high[np.roll(opens, -1)], start[opens], end[opens])
