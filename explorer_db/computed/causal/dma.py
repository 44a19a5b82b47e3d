"""The packets of an execution as nodes, with the edges of the DMA engines' order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from explorer_db.common.arrays import to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.edges import Edges, Kind, at, previous
from explorer_db.computed.causal.steps import NONE, Integers, Steps, find

_ENGINES = 16
_PACKETS = """
SELECT packet_aggregation_id, start_ts, end_ts, engine_idx::SMALLINT FROM _kernel_packets()
WHERE start_ts >= {start} AND start_ts < {end} AND end_ts >= start_ts
    AND packet_aggregation_id IS NOT NULL AND coalesce(pcore_idx, 0) = {core}
"""


@dataclass(frozen=True)
class Bursts:
    """Parallel arrays, by DMA engine and then in order.

    A burst is the packets of one transfer, `step`, that an engine served with no other between.
    """

    step: Integers
    engine: Integers
    start: Integers
    end: Integers

    def __len__(self) -> int:
        return len(self.step)


def read_bursts(trace: TraceTables, steps: Steps) -> Bursts:
    """Return the bursts of all the transfers."""
    cores = np.unique(steps.core[steps.is_transfer]).tolist()
    parts = [[np.empty(0, np.int64)] * 4, *(_of_core(trace, steps, core) for core in cores)]
    return Bursts(*map(np.concatenate, zip(*parts, strict=True)))


def _of_core(trace: TraceTables, steps: Steps, core: int) -> list[Integers]:
    run = steps.execution
    rows = trace.rows(_PACKETS.format(start=run.start, end=run.end, core=core))
    ids, start, end, engine = (to_numpy(column, missing=0) for column in rows.columns)
    del rows
    order = np.argsort(engine * (run.end - run.start) + (start - run.start), kind="stable")
    ids, engine = ids[order], engine[order]
    if not len(ids):
        return [ids] * 4
    first = np.flatnonzero(np.append(True, (ids[1:] != ids[:-1]) | (engine[1:] != engine[:-1])))
    transfer = find(steps.id[steps.instructions :], ids[first])
    columns = (
        transfer + steps.instructions,
        engine[first] | core << 16,
        start[order[first]],
        np.maximum.reduceat(end[order], first),
    )
    return [column[transfer != NONE] for column in columns]


def dma_edges(steps: Steps, bursts: Bursts) -> Iterator[Edges]:
    """Yield the edges to and from the bursts, which are the nodes after the steps."""
    place = np.arange(len(bursts))
    node, step = place + len(steps), bursts.step
    queue = np.maximum(steps.numbers("lane"), 0)[step] & 0xFF
    in_queue = previous(bursts.engine << 8 | queue)
    yield Edges.of(Kind.QUEUE, at(node, in_queue), node, owner=step)
    shared = np.flatnonzero((in_queue != place - 1) & (np.diff(bursts.engine, prepend=NONE) == 0))
    yield Edges.of(Kind.SHARING, node[shared] - 1, node[shared], owner=step[shared])

    goes_on = at(step, in_queue) == step
    # The engines get their descriptors one after another, so each has its own latency.
    group = (queue * _ENGINES + bursts.engine % _ENGINES)[~goes_on]
    first = step[~goes_on]
    yield Edges.of(Kind.TRIGGER, steps.trigger[first], node[~goes_on], group, first)
    is_last = np.ones(len(bursts), bool)
    is_last[in_queue[goes_on]] = False
    yield Edges.of(Kind.PACKETS, node[is_last], step[is_last])

    transfers = np.flatnonzero(steps.is_transfer)
    has_packets = np.bincount(step, minlength=len(steps))[transfers] > 0
    kind = np.where(has_packets, Kind.PACKETS, Kind.UNLISTED)
    yield Edges.of(kind, steps.trigger[transfers], transfers)
