"""Builds the causal graph of an execution."""

from copy import copy
from functools import cached_property

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal import latency
from explorer_db.computed.causal.dma import dma_edges, read_bursts
from explorer_db.computed.causal.edges import IN_ORDER, Edges, Kind, of_kind
from explorer_db.computed.causal.engines import Engines
from explorer_db.computed.causal.execution import choose_execution
from explorer_db.computed.causal.semaphores import Semaphores
from explorer_db.computed.causal.steps import DMA_OPCODES, NONE, Integers, Steps

_JITTER_NS = 500
"""A delay that passes its class's latency by this, and by the latency itself, has another cause."""
_FETCHES = """
SELECT coalesce(pcore_idx, 0), end_ts FROM _kernel_packets()
WHERE queue_type = 'instruction' AND transfer_bytes > 4 AND end_ts BETWEEN {start} AND {end}
"""
_MAX_FETCH_NS = _MAX_DESCRIBING_NS = 10_000
_MAX_UNTIED_SHARE, _MAX_UNTIED = 0.05, 2


def build_graph(trace: TraceTables) -> "Graph | None":
    """Return the graph of the execution that the trace's window chooses, if it has instructions."""
    if (execution := choose_execution(trace, trace.window)) is None:
        return None
    steps = Steps(trace, execution)
    return Graph(trace, steps) if steps.instructions else None


class Graph:
    """The nodes are the steps, then the bursts of packets, and last the execution's start.

    Edges are sorted by source. The recorded time between the starts of an edge's two nodes is
    `own`, which is the source's work, then `latency`, then `slack`. A node's `blocker` is the edge
    that arrived last, and has no slack. The node's `unexplained` time lies on that edge too.
    """

    def __init__(self, trace: TraceTables, steps: Steps) -> None:
        self.steps, execution = steps, steps.execution
        bursts = read_bursts(trace, steps)
        self.origin = len(steps) + len(bursts)
        self.step = np.concatenate([np.arange(len(steps)), bursts.step, [len(steps)]]).astype(
            np.int32
        )
        """The step of each node. That of the origin is one past the last."""
        self.time = np.concatenate([steps.time, bursts.start, [execution.start]])
        self.length = np.concatenate([steps.length, bursts.end - bursts.start, [0]])
        self.dma_engine = bursts.engine.astype(np.int32)
        """The DMA engine of each burst."""
        engines = Engines(steps)
        parts = [*engines.edges(), *dma_edges(steps, bursts)]
        self.dma_engines = bursts.engines
        self._other_engines_ns = bursts.busy_ns
        del bursts
        self.semaphores = Semaphores(trace, steps, self.dma_engines, engines.also_held())
        parts += self.semaphores.edges(self.origin)
        del engines
        pa.default_memory_pool().release_unused()
        edges = self._forward(parts)
        self.source, self.target, self.owner = edges.source, edges.target, edges.owner
        self.kind = edges.kind
        self._weigh(edges)
        self._explain_by_fetches(trace)
        self._blame_late_updates()

    def __len__(self) -> int:
        return len(self.time)

    def with_edges(self, source: Integers, target: Integers) -> "Graph":
        """Return a copy in which some steps also wait for the ends of earlier ones."""
        distance = self.time[target] - self.time[source]
        own = np.minimum(self.length[source], distance)
        columns = {"source": source, "target": target, "owner": target, "own": own}
        columns |= {"kind": own * 0 + Kind.PIPELINE, "latency": own * 0, "slack": distance - own}
        extended = copy(self)
        for name, values in columns.items():
            known = getattr(self, name)
            setattr(extended, name, np.concatenate([known, values.astype(known.dtype)]))
        return extended

    @cached_property
    def busy_ns(self) -> Integers:
        """Each step's own time. A transfer's is the sum over its DMA engines."""
        totals = np.bincount(self.step, self.length, len(self.steps) + 1)
        return np.asarray(totals[:-1], np.int64) + self._other_engines_ns

    @cached_property
    def waiting(self) -> Integers:
        """How long each node was held up after its engine or its trigger was ready for it."""
        ready = np.full(len(self), self.steps.execution.start)
        is_own = of_kind(self.kind, *IN_ORDER, Kind.TRIGGER, Kind.PACKETS)
        own = np.flatnonzero(is_own | (self.step[self.source] == self.step[self.target]))
        arrival = self.time[self.source[own]] + (self.own[own] + self.latency[own]).astype(np.int64)
        np.maximum.at(ready, self.target[own], arrival)
        return np.asarray(np.maximum(self.time - ready, 0))

    @cached_property
    def unknown(self) -> Integers:
        """The part of each node's waiting that has no cause."""
        pinned = self.kind[self.blocker] == Kind.PINNED
        unknown: Integers = np.where(pinned, self.waiting, self.unexplained)
        unknown[self.origin] = 0
        return np.minimum(unknown, self.waiting)

    @property
    def unknown_share(self) -> float | None:
        """Of the time that instructions wait in the kernel's window, the share with no cause."""
        start, end = self.steps.window
        time = self.time[: self.steps.instructions]

        def within(before: Integers) -> int:
            return int(
                np.sum(time.clip(start, end) - (time - before[: len(time)]).clip(start, end))
            )

        waited = within(self.waiting)
        return within(self.unknown) / waited if waited else None

    @property
    def shortfall(self) -> str | None:
        """What the trace lacks for a replay to be trusted, if anything."""
        steps, semaphores = self.steps, self.semaphores
        if not len(semaphores.waits):
            return "It does not say which semaphores its instructions wait on."
        is_listed = np.where(steps.is_transfer, steps.trigger, steps.transfer) != NONE
        is_listed &= ~steps.is_transfer | (self.dma_engines > 0)
        is_listed &= ~semaphores.is_silent
        moves = (steps.is_transfer | steps.opcode.among(DMA_OPCODES)) & steps.in_window
        lacking = int(np.count_nonzero(moves & ~is_listed))
        count = int(np.count_nonzero(moves))
        # However few they are, what waits for them stays pinned and would hide every gain.
        pinned = semaphores.waits.step[semaphores.is_untied]
        start, end = steps.window
        pinned_ns = self.waiting[pinned[steps.is_kernel[pinned]]].sum() if lacking else 0
        if lacking > max(min(_MAX_UNTIED, count // 4), _MAX_UNTIED_SHARE * count) or (
            pinned_ns > _MAX_UNTIED_SHARE * (end - start)
        ):
            return "Its transfers cannot be tied to their triggers, packets and semaphores."
        return None

    def _forward(self, parts: list[Edges]) -> Edges:
        """Join the edges that go forward in time, and pin the nodes whose cause is missing."""
        parts[:] = [p[np.flatnonzero(self.time[p.source] <= self.time[p.target])] for p in parts]
        is_free = np.ones(len(self), bool)
        for part in parts:
            is_free[part.target] = False
        is_free[len(self.steps) : -1] |= self.steps.trigger[self.step[len(self.steps) : -1]] == NONE
        free = np.flatnonzero(is_free)
        delay = self.time[free] - self.time[self.origin]
        pins = Edges.of(Kind.PINNED, free * 0 + self.origin, free, 0, self.step[free], delay=delay)
        columns = list(vars(Edges.joined([*parts, pins])).values())
        parts.clear()
        order = np.argsort(columns[0], kind="stable")
        return Edges(*(columns.pop(0)[order] for _ in range(len(columns))))

    def _weigh(self, edges: Edges) -> None:
        """Divide each edge's recorded time."""
        # Half the memory, for all but executions of over a second.
        dtype = np.int32 if np.ptp(self.time) + self.length.max() < 2**30 else np.int64
        time = (self.time - self.time.min()).astype(dtype)
        distance = time[edges.target] - time[edges.source]
        length = self.length.astype(dtype)[edges.source]
        lead = np.where(of_kind(edges.kind, Kind.ISSUE, Kind.BACKLOG), 0, length)
        lead += edges.delay.astype(dtype)
        found = latency.estimate(edges, distance - lead, len(self))
        self.blocker = found.blocker
        weight = np.maximum(lead + found.usual, 0)
        del lead
        self.edge_class = found.member

        held = np.flatnonzero(self.blocker != NONE)
        last = self.blocker[held]
        excess = distance[last] - np.maximum(weight[last], length[last])
        is_odd = excess > np.maximum(_JITTER_NS, found.usual[last])
        is_odd &= ~of_kind(edges.kind[last], Kind.UNLISTED, Kind.PINNED)
        # How long GpSimd takes to make a transfer's descriptors depends on their number.
        steps, owner = self.steps, edges.owner[last]
        describes = (steps.unit.among(["GpSimd"]) & steps.opcode.among(DMA_OPCODES))[owner]
        is_odd &= ~(describes & (edges.kind[last] == Kind.ORDER) & (excess < _MAX_DESCRIBING_NS))
        self.unexplained = np.zeros(len(self), np.int64)
        self.unexplained[held[is_odd]] = excess[is_odd]

        np.minimum(weight, distance, out=weight)
        weight[last] = distance[last]
        self.slack = (distance - weight).astype(np.float32)
        weight[last] -= self.unexplained[held]
        np.minimum(length, weight, out=length)
        self.own = length.astype(np.float32)
        self.latency = (weight - length).astype(np.float32)

    def _blame_late_updates(self) -> None:
        """An update that lands late among transfers has queued behind theirs, at their pace."""
        steps = self.steps
        late = np.flatnonzero((self.kind == Kind.SEMAPHORE) & (self.latency > _JITTER_NS))
        transfers = np.flatnonzero(steps.trigger != NONE)
        for core in np.unique(steps.core[self.source[late]]):
            own, edge = (
                transfers[steps.core[transfers] == core],
                late[steps.core[self.source[late]] == core],
            )
            own = own[np.argsort(steps.end[own])]
            ended = steps.end[self.source[edge]]
            first, last = (
                np.searchsorted(steps.end[own], t) for t in (ended, ended + self.latency[edge])
            )
            is_among = (last > first) & ~steps.opcode.among(DMA_OPCODES)[self.target[edge]]
            self.owner[edge[is_among]] = steps.trigger[own[((first + last) // 2)[is_among]]]

    def _explain_by_fetches(self, trace: TraceTables) -> None:
        """A delay in which the core was fetching code has a cause: it becomes a latency."""
        self.fetched = np.zeros(len(self), bool)
        """The nodes that waited for a fetch of code."""
        late, run = np.flatnonzero(self.unexplained), self.steps.execution
        if not len(late):
            return
        core, end = map(to_numpy, trace.rows(_FETCHES.format(start=run.start, end=run.end)).columns)
        span = int(self.time.max()) + run.end - 2 * run.start + 1
        fetches = np.sort(core * span + end - run.start)
        until = self.steps.core[self.step[late]] * span + self.time[late] - run.start
        since = until - self.unexplained[late]
        late = late[
            (np.searchsorted(fetches, until) > np.searchsorted(fetches, since))
            & (self.unexplained[late] < _MAX_FETCH_NS)
        ]
        self.fetched[late] = True
        self.latency[self.blocker[late]] += self.unexplained[late]
        self.unexplained[late] = 0
