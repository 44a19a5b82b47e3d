"""Turns the dependencies between backend instructions into edges between slots."""

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import to_arrow
from explorer_db.readers.neuron.neff.column_ops import find, spread
from explorer_db.readers.neuron.neff.debug_info import Level
from explorer_db.readers.neuron.programs import EDGE_KINDS, Integers

MAX_FAN_OUT = 4096
"""The most edges that one dependency may become: the product of the two sides' instructions."""
MAX_EDGES = 10_000_000
"""The most edges of one core."""


def slot_edges(backend: Level, records: Integers) -> tuple[pa.Table, int]:
    """Return the edges, given each slot's backend row, and how many the limits left out."""
    before, after, kind = _dependencies(backend)
    slots = np.argsort(records, kind="stable")[np.count_nonzero(records < 0) :]
    sizes = np.bincount(records[slots], minlength=backend.records.num_rows)
    starts = np.cumsum(sizes) - sizes

    wanted = sizes[before] * sizes[after]
    counts = np.where(wanted <= MAX_FAN_OUT, wanted, 0)
    counts[np.cumsum(counts) > MAX_EDGES] = 0
    pair, place = spread(counts)
    before, after = before[pair], after[pair]
    edges = {
        "before": slots[starts[before] + place // sizes[after]],
        "after": slots[starts[after] + place % sizes[after]],
        "kind": kind[pair],
    }
    table = pa.table({name: to_arrow(column) for name, column in edges.items()})
    return table, int(wanted.sum()) - len(pair)


def _dependencies(backend: Level) -> tuple[Integers, Integers, Integers]:
    """List the distinct dependencies as two backend rows and a kind."""
    rows, kinds, keys = max(backend.records.num_rows, 1), len(EDGE_KINDS), []
    for relation in ("data", "order"):
        after, earlier, kind = backend.predecessors(relation)
        before = find(backend.ids, earlier)
        key = (after * rows + before) * kinds + np.where(kind < kinds, kind, 0)
        keys.append(key[before >= 0])
    ordered = np.sort(np.concatenate(keys))
    pairs, kind = np.divmod(ordered[np.diff(ordered, prepend=-1) != 0], kinds)
    return pairs % rows, pairs // rows, kind
