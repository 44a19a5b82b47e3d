"""The packets of an execution as nodes, with the edges of the DMA engines' order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.edges import Edges, Kind, at, previous
from explorer_db.computed.causal.steps import NONE, Integers, Steps, find

_ENGINES = 16
MAX_SHARES = 500_000
"""A share is one engine's part of a transfer. Beyond so many, a few engines stand for the rest."""
_MIN_FOLLOWED = 2
_PACKETS = """
FROM {packets} WHERE start_ts >= {start} AND start_ts < {end} AND end_ts >= start_ts
    AND packet_aggregation_id IS NOT NULL
"""
_BIT = "(1::BIGINT << (coalesce(engine_idx, 0) & 31))"
_TOTALS = f"""
SELECT packet_aggregation_id, bit_or({_BIT}), arg_max({_BIT}, end_ts),
    sum(end_ts - start_ts)::BIGINT
{{packets}} GROUP BY packet_aggregation_id
"""
_FOLLOWED = f"""
SELECT packet_aggregation_id, start_ts, end_ts, (engine_idx & 31)::SMALLINT
{{packets}} AND coalesce(pcore_idx, 0) = {{core}} AND {_BIT} & {{engines}} <> 0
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
    engines: Integers
    """For each step, how many DMA engines served it, followed or not."""
    busy_ns: Integers
    """For each step, its packets' time on the engines that are not followed."""

    def __len__(self) -> int:
        return len(self.step)


def read_bursts(trace: TraceTables, steps: Steps) -> Bursts:
    """Return the bursts of all the transfers."""
    run = steps.execution
    packets = _PACKETS.format(packets=steps.packets, start=run.start, end=run.end)
    ids, *totals = map(to_numpy, trace.rows(_TOTALS.format(packets=packets)).columns)
    row = np.where(steps.is_transfer, find(ids, steps.id), NONE)
    used, last, busy = (np.append(column, 0)[row] for column in totals)
    engines = np.bitwise_count(used).astype(np.int64)
    share = MAX_SHARES / max(int(engines.sum()), 1)
    parts, left_out = [[np.empty(0, np.int64)] * 4], np.zeros(len(steps), bool)
    for core in np.unique(steps.core[used > 0]).tolist():
        own = (steps.core == core) & (used > 0)
        followed = _followed(used[own], last[own], share)
        left_out |= own & (used & ~followed != 0)
        rows = trace.rows(_FOLLOWED.format(packets=packets, core=core, engines=followed))
        parts.append(_of_core(rows, steps, core))
    step, engine, start, end = map(np.concatenate, zip(*parts, strict=True))
    busy -= np.bincount(step, end - start, len(steps)).astype(np.int64)
    return Bursts(step, engine, start, end, engines, np.where(left_out, busy.clip(0), 0))


def _followed(used: Integers, last: Integers, share: float) -> int:
    """Choose a share of a core's engines, as bits: those that most often end a transfer.

    More are added until every transfer has one.
    """
    every = int(np.bitwise_or.reduce(used))
    if share >= 1:
        return every
    bits, ends = np.unique(last, return_counts=True)
    ranked = bits[np.argsort(-ends, kind="stable")].tolist()
    wanted = max(int(every.bit_count() * share), _MIN_FOLLOWED)
    followed: int = sum(ranked[:wanted])
    for bit in ranked[wanted:]:
        if ((used & followed == 0) & (last == bit)).any():
            followed |= bit
    return followed


def _of_core(rows: pa.Table, steps: Steps, core: int) -> list[Integers]:
    run = steps.execution
    ids, start, end, engine = (to_numpy(column, missing=0) for column in rows.columns)
    # Rows come in no fixed order, so ties go by the transfer.
    order = np.lexsort((ids, engine * (run.end - run.start) + (start - run.start)))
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
    # The time from a transfer's last burst to its end is that of engines which are not followed.
    ended = np.full(len(steps), steps.execution.start)
    np.maximum.at(ended, step, bursts.end)
    rest = np.where(bursts.busy_ns > 0, steps.end - ended, 0)
    yield Edges.of(Kind.PACKETS, node[is_last], step[is_last], delay=rest[step[is_last]])

    transfers = np.flatnonzero(steps.is_transfer)
    has_packets = np.bincount(step, minlength=len(steps))[transfers] > 0
    kind = np.where(has_packets, Kind.PACKETS, Kind.UNLISTED)
    yield Edges.of(kind, steps.trigger[transfers], transfers)
