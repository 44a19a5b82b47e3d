"""Works out each span's parent, depth and self time, over sorted chunks of any number of spans."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass
class Spans:
    """Spans in order of track, then start, then end descending.

    `covered` is the time within a span that its children so far take up, and `covered_to` the end
    of the last of them. They carry a span that is still open from one chunk into the next.
    """

    track: Integers
    start: Integers
    end: Integers
    covered: Integers
    covered_to: Integers


def parents(spans: Spans) -> Integers:
    """Return the index of the latest-starting span that contains each one, or -1.

    In this order that is the nearest earlier span of the track that ends no sooner. Each span
    points at a candidate and, while that will not do, at the candidate's candidate.
    """
    count = len(spans.start)
    empty = spans.end <= spans.start
    needed = np.where(empty, spans.start + 1, spans.end)  # An instant at a span's end is outside.
    reach = np.where(empty, np.iinfo(np.int64).min, spans.end)
    parent = np.arange(-1, count - 1)
    parent[np.flatnonzero(np.diff(spans.track)) + 1] = -1
    active = np.flatnonzero(parent >= 0)
    while len(active):
        active = active[reach[parent[active]] < needed[active]]
        parent[active] = parent[parent[active]]
        active = active[parent[active] >= 0]
    return parent


def depths(parent: Integers, known: Integers) -> Integers:
    """Return each span's number of ancestors. The first spans' depths are `known` already."""
    depth = (parent >= 0).astype(np.int64)
    above = parent.copy()
    depth[: len(known)], above[: len(known)] = known, -1
    active = np.flatnonzero(above >= 0)
    while len(active):
        depth[active] += depth[above[active]]
        above[active] = above[above[active]]
        active = active[above[active] >= 0]
    return depth


def cover(spans: Spans, parent: Integers, first: int) -> None:
    """Add the spans from `first` on to the time that their parents have covered.

    Children that are not instants end in order, or one would contain the next.
    """
    children = np.flatnonzero((parent >= 0) & (spans.end > spans.start))
    children = children[children >= first]
    children = children[np.argsort(parent[children], kind="stable")]
    owner, end = parent[children], spans.end[children]
    is_first = np.diff(owner, prepend=-1) != 0
    before = np.where(is_first, spans.covered_to[owner], np.roll(end, 1))
    np.add.at(spans.covered, owner, end - np.maximum(spans.start[children], before))
    np.maximum.at(spans.covered_to, owner, end)
