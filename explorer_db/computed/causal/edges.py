"""Edges as they are proposed, before their latencies are known."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from explorer_db.computed.causal.steps import Flags, Integers

Nodes = NDArray[np.int32]


class Kind(IntEnum):
    """Why one node follows another."""

    ORDER = 0
    """An engine ends one instruction, or is about to, before it begins the next."""
    PIPELINE = 1
    """The same, where other work of the engine lies between and accounts for any gap."""
    ISSUE = 2
    """An engine begins instructions in order, even where they overlap."""
    BACKLOG = 3
    """A sequencer runs only so far ahead of the instructions that it has issued."""
    QUEUE = 4
    """A DMA engine serves a queue's packets in order."""
    SHARING = 5
    """A DMA engine serves one packet at a time, whatever its queue."""
    PACKETS = 6
    """A transfer completes after its packets, and after earlier ones on its semaphore."""
    TRIGGER = 7
    SEMAPHORE = 8
    COMPLETION = 9
    """A semaphore that a transfer raises."""
    UNLISTED = 10
    """A semaphore raised by a transfer that has no rows, for which its trigger stands."""
    PINNED = 11
    """From the start of the execution to a node whose cause is not in the trace."""


IN_ORDER = (Kind.ORDER, Kind.PIPELINE, Kind.ISSUE, Kind.BACKLOG)
"""The kinds that keep an engine's instructions in order."""


@dataclass(frozen=True)
class Edges:
    """Parallel arrays. Edges of one `kind` and `group` are a class, and share a latency.

    It is paid after a `delay` that the trace records, and is time of the step `owner`.
    """

    source: Nodes
    target: Nodes
    owner: Nodes
    kind: NDArray[np.uint8]
    group: NDArray[np.int32]
    delay: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.source)

    @classmethod
    def of(
        cls,
        kind: ArrayLike,
        source: Integers,
        target: Integers,
        group: ArrayLike = 0,
        owner: Integers | Nodes | None = None,
        *,
        delay: ArrayLike = 0,
    ) -> "Edges":
        """Make edges, leaving out those that lack an end."""
        known = (source >= 0) & (target >= 0) & (source != target)

        def kept(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
            return np.asarray(np.broadcast_to(values, known.shape)[known], dtype)

        return cls(
            kept(source, np.int32),
            kept(target, np.int32),
            kept(target if owner is None else owner, np.int32),
            kept(kind, np.uint8),
            kept(group, np.int32),
            kept(delay, np.float32),
        )

    @classmethod
    def joined(cls, parts: Iterable["Edges"]) -> "Edges":
        """Put parts end to end."""
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def __getitem__(self, which: Integers) -> "Edges":
        return Edges(*(column[which] for column in vars(self).values()))


def of_kind(kinds: NDArray[np.uint8], *wanted: Kind) -> Flags:
    """Tell which edges are of these kinds."""
    return np.isin(np.arange(len(Kind)), wanted)[kinds]


def previous(*keys: Integers) -> Integers:
    """Return, for each row, the last row before it with the same keys, or -1."""
    order = np.lexsort(keys)
    same = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
    before = np.full(len(order), -1)
    before[order[1:][same]] = order[:-1][same]
    return before


def at(values: Integers, index: Integers | Nodes) -> Integers:
    """Gather values, with -1 for an index of -1."""
    return np.append(values, -1)[index]
