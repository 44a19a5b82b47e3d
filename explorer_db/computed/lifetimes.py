"""Lifetime analysis: which write's data each address holds, and until when.

A byte is live from the start of a write to the latest end of that write and of its reads, or until it
is written again. Accesses count in order of start, reads first.

Runs of accesses are summarised as step functions of the address, and neighbouring runs are merged in
pairs, as in a merge sort. A summary has at most two steps for each access, so the work is n log n
however the ranges overlap.
"""

from collections.abc import Iterator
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
    """Reads and writes of the addresses from `low` up to `high`, which is outside the range."""

    start: Integers
    end: Integers
    low: Integers
    high: Integers
    is_write: Flags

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
    late_end: Integers  # Of the last write and the reads after it.


def lifetimes(accesses: Accesses) -> Lifetimes:
    """Return the lifetimes of one memory's data, by owner and address."""
    order = np.lexsort((accesses.is_write, accesses.start))
    order = order[(accesses.high > accesses.low)[order]]
    if not len(order):
        return Lifetimes(*[order] * 5)
    ordered = accesses[order]
    starts = np.append(ordered.start, _NO_ACCESS)
    pieces: list[Lifetimes] = []
    chunks = []
    for number, first in enumerate(range(0, len(order), _CHUNK_ACCESSES)):
        chunk = _reduce(_steps(ordered[first : first + _CHUNK_ACCESSES], first), starts, pieces)
        chunks.append(chunk._replace(key=chunk.key | number << _ADDRESS_BITS))
    whole = _reduce(_Steps(*map(np.concatenate, zip(*chunks, strict=True))), starts, pieces)
    pieces += _unfinished(whole, starts)
    found = _joined(Lifetimes(*map(np.concatenate, zip(*pieces, strict=True))))
    return found._replace(owner=order[found.owner])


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
        stepped(np.where(accesses.is_write, accesses.end, _NO_TIME), _NO_TIME),
    )


def _reduce(steps: _Steps, starts: Integers, pieces: list[Lifetimes]) -> _Steps:
    """Merge all runs into one, and add the lifetimes that end within it to `pieces`."""
    while steps.key[-1] >> _ADDRESS_BITS:
        steps, ended = _merge_pairs(steps, starts)
        pieces.append(ended)
    return steps


def _merge_pairs(steps: _Steps, starts: Integers) -> tuple[_Steps, Lifetimes]:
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
    at = np.flatnonzero(a_wrote & b_wrote)
    end = np.minimum(carried[at], starts[b.first_write[at]])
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
    ended = _pieces(key, at, a.last_write[at], end, starts)
    return _Steps(*(column[kept] for column in merged)), ended


def _unfinished(whole: _Steps, starts: Integers) -> Iterator[Lifetimes]:
    """Yield the data that was never overwritten, and the data that was read before any write."""
    at = np.flatnonzero(whole.last_write != _NO_ACCESS)
    yield _pieces(whole.key, at, whole.last_write[at], whole.late_end[at], starts)
    at = np.flatnonzero(whole.first < whole.first_write)
    overwritten = starts[np.minimum(whole.first_write[at], len(starts) - 1)]
    end = np.minimum(whole.early_end[at], overwritten)
    yield _pieces(whole.key, at, whole.first[at], end, starts)


def _pieces(
    key: Integers, at: Integers, owner: Integers, end: Integers, starts: Integers
) -> Lifetimes:
    low, high, start = key[at] & _ADDRESS_MASK, key[at + 1] & _ADDRESS_MASK, starts[owner]
    lasts = end > start
    return Lifetimes(*(column[lasts] for column in (owner, low, high, start, end)))


def _joined(pieces: Lifetimes) -> Lifetimes:
    """Join the neighbouring pieces of one owner that end together."""
    order = np.lexsort((pieces.low, pieces.owner))
    owner, low, high, start, end = (column[order] for column in pieces)
    opens = np.ones(len(order), bool)
    opens[1:] = (owner[1:] != owner[:-1]) | (low[1:] != high[:-1]) | (end[1:] != end[:-1])
    return Lifetimes(owner[opens], low[opens], high[np.roll(opens, -1)], start[opens], end[opens])
