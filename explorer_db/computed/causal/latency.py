"""Finds the usual latency of each class of edge, and the edge that held each node up.

Each depends on the other: an edge shows its latency only where it was the last to arrive. So a
first guess is refined, by taking the median of the edges that were last by the guess before.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from explorer_db.common.arrays import to_arrow, to_numpy
from explorer_db.computed.causal.edges import Edges, Kind
from explorer_db.computed.causal.steps import NONE, Integers

_PASSES = 2
_FIRST_QUANTILE = 0.1
_LIMITS_NS = {
    # The most that the first guess can be, and the most that the latency can.
    Kind.ORDER: (100, 2000),
    Kind.PIPELINE: (0, 0),
    Kind.ISSUE: (30, 2000),
    Kind.BACKLOG: (0, 0),
    Kind.QUEUE: (0, 10),
    Kind.SHARING: (0, 10),
    Kind.PACKETS: (0, 0),
    Kind.TRIGGER: (900, 2000),
    Kind.SEMAPHORE: (100, 2000),
    Kind.COMPLETION: (600, 2000),
    Kind.UNLISTED: (2000, 2**30),
    Kind.PINNED: (0, 0),
}
_FIRST_LIMIT, _LIMIT = np.array([_LIMITS_NS[kind] for kind in Kind]).T
_BACKLOG_PENALTY_NS = 60
"""Some instruction has always just begun, so that explains a start only if nothing else does."""
_MAX_GAP = 2**30


@dataclass(frozen=True)
class Latencies:
    """Each edge's `usual` latency, which is that of all with its `member` number.

    `blocker` is for each node: its last edge to arrive, or NONE.
    """

    usual: NDArray[np.int32]
    member: NDArray[np.int32]
    blocker: Integers


def estimate(edges: Edges, gap: Integers, nodes: int) -> Latencies:
    """`gap` is the recorded time from where each edge leaves its source to its target."""
    gap32 = np.clip(gap, -_MAX_GAP, _MAX_GAP).astype(np.int32, copy=False)
    classes, member = _classes(edges)
    kinds = classes >> 32
    usual = np.minimum(
        _quantiles(member, gap32, _FIRST_QUANTILE, np.zeros_like(classes)), _FIRST_LIMIT[kinds]
    )
    for _ in range(_PASSES):
        blocker = _blockers(edges, gap32, usual.astype(np.int32)[member], nodes)
        last = blocker[blocker != NONE]
        usual = np.minimum(_quantiles(member[last], gap32[last], 0.5, usual), _LIMIT[kinds])
    latency = usual.astype(np.int32)[member]
    return Latencies(
        latency,
        member,
        _blockers(edges, gap32, latency, nodes),
    )


def _classes(edges: Edges) -> tuple[Integers, NDArray[np.int32]]:
    """Number the classes. Arrow hashes where numpy would sort."""
    encoded = to_arrow(edges.kind.astype(np.int64) << 32 | edges.group).dictionary_encode()
    member = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(edges))
    return to_numpy(encoded.dictionary), member


def _quantiles(
    member: NDArray[np.int32], values: NDArray[np.int32], share: float, default: Integers
) -> Integers:
    """Return a quantile of each class's values, or its default if it has none."""
    ordered = member.astype(np.int64) << 32
    ordered += values
    ordered += _MAX_GAP
    ordered.sort()
    count = np.diff(np.searchsorted(ordered, np.arange(len(default) + 1) << 32))
    seen = np.flatnonzero(count)
    at = (np.cumsum(count) - count + ((count - 1) * share).astype(np.int64))[seen]
    result = default.copy()
    result[seen] = (ordered[at] & 0xFFFFFFFF) - _MAX_GAP
    return result


def _blockers(
    edges: Edges, gap: NDArray[np.int32], latency: NDArray[np.int32], nodes: int
) -> Integers:
    """The edge with the least time to spare blocks. Of equals, the first listed does."""
    spare = gap.astype(np.int64)
    spare -= latency
    spare[edges.kind == Kind.BACKLOG] += _BACKLOG_PENALTY_NS
    spare <<= 31
    spare += np.arange(len(edges), dtype=np.int32)
    least = np.full(nodes, np.iinfo(np.int64).max)
    np.minimum.at(least, edges.target, spare)
    return np.where(least == np.iinfo(np.int64).max, NONE, least & 2**31 - 1)
