"""The levels from backend instructions up to the model's layers, with what ran under each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import texts, to_arrow, to_numpy
from explorer_db.readers.base import Batch
from explorer_db.readers.neuron.neff.column_ops import bracketed, find, gather, pick
from explorer_db.readers.neuron.neff.model import Neff
from explorer_db.readers.neuron.neff.totals import SlotWork, list_text
from explorer_db.readers.neuron.programs import CompiledSlots, ExecutedSlots, Integers

MAX_DEPTH = 32
"""The levels of FrameworkNode. What is left of a deeper path names one node."""

_IDS = ("raw_bir_id", "raw_penguin_id", "raw_hlo_id", "raw_framework_id")

Path = tuple[str, ...]


def hierarchy(neff: Neff, cores: Sequence[tuple[CompiledSlots, ExecutedSlots]]) -> Iterator[Batch]:
    """Yield the rows of every level that the NEFF describes."""
    if not any(executed.counts.any() for _, executed in cores):
        return
    work = SlotWork([executed for _, executed in cores])
    core = np.repeat(np.arange(len(cores)), [len(executed.counts) for _, executed in cores])

    # Cores number their backend instructions separately, and share the levels above.
    groups, examples = _group(work, to_numpy(work.column("raw_bir_id"), -1), core)
    pcores = np.array([executed.pcore_idx for _, executed in cores])
    columns = _level(work, _IDS, groups, examples)
    columns["bir_name"] = gather(work.column("bir_instruction_name"), examples)
    columns["pcore_idx"] = to_arrow(pcores[core[examples]])
    yield Batch("BirInstruction", pa.table(columns))

    groups, examples = _group(work, to_numpy(work.column("raw_penguin_id"), -1))
    columns = _level(work, _IDS[1:], groups, examples)
    rows = find(to_numpy(neff.operations["id"]), to_numpy(columns["raw_penguin_id"]))
    columns["penguin_name"] = gather(neff.operations["name"], rows)
    yield Batch("PenguinInstruction", pa.table(columns))

    groups, examples = _group(work, to_numpy(work.column("raw_hlo_id"), -1))
    columns = _level(work, _IDS[2:], groups, examples)
    columns["hlo_name"] = gather(work.column("hlo_name"), examples).cast(pa.string())
    yield Batch("HloInstruction", pa.table(columns))

    groups, examples = _group(work, to_numpy(work.column("raw_framework_id"), -1))
    columns = _level(work, _IDS[3:], groups, examples) | work.by_engine(groups, len(examples))[0]
    columns["framework_name"] = gather(work.column("layer"), examples).cast(pa.string())
    yield Batch("FrameworkInstruction", pa.table(columns))

    yield from _nodes(work, core, [compiled.subgraph for compiled, _ in cores])


def _group(
    work: SlotWork, ids: Integers, core: Integers | None = None
) -> tuple[Integers, Integers]:
    """Group the slots that ran by id: each slot's group or -1, and a slot of each group."""
    slots = np.flatnonzero((ids >= 0) & (work.counts > 0))
    keys = ids[slots]
    if core is not None:
        keys = np.unique(keys, return_inverse=True)[1] + core[slots] * len(slots)
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    groups = np.full(len(ids), -1)
    groups[slots] = index
    return groups, slots[first]


def _level(
    work: SlotWork, ids: Sequence[str], groups: Integers, examples: Integers
) -> dict[str, pa.Array]:
    keys = {name: gather(work.column(name), examples) for name in ids}
    return {"id": to_arrow(np.arange(len(examples)))} | keys | work.totals(groups, len(examples))


def _nodes(work: SlotWork, core: Integers, subgraphs: Sequence[str]) -> Iterator[Batch]:
    """Yield the tree a depth at a time. Its roots, such as `/sg00`, hold all that a core ran."""
    leaves, paths, operations = _leaves(work, core, subgraphs)
    for depth in range(1, max(map(len, paths)) + 1):
        children: dict[Path, dict[str, None]] = {}
        for path in paths:
            if len(path) >= depth:
                below = children.setdefault(path[:depth], {})
                if len(path) > depth:
                    below[_name(path[: depth + 1])] = None
        number = {node: index for index, node in enumerate(children)}
        groups = pick(np.array([number.get(path[:depth], -1) for path in paths]), leaves)
        columns = {
            name: list_text(column) if name.endswith("_per_interval") else column
            for name, column in work.totals(groups, len(number)).items()
        }
        counts, times = work.by_engine(groups, len(number))
        names = {
            "node_name": texts(map(_name, children)),
            "parent_name": texts(_name(node[:-1]) or None for node in children),
            "children_names": texts(bracketed(sorted(below)) for below in children.values()),
            "children_ids": texts(bracketed(sorted(operations[node])) for node in children),
        }
        yield Batch("FrameworkNode", pa.table(names | columns | counts | times))


def _leaves(
    work: SlotWork, core: Integers, subgraphs: Sequence[str]
) -> tuple[Integers, list[Path], defaultdict[Path, list[int]]]:
    """Return each slot's index into a list of paths, the list, and the operations at each path."""
    ids, layers = to_numpy(work.column("raw_framework_id"), -1), work.column("layer")
    # Without an operation, a slot is the runtime's (no layer) or else in the unknown layer.
    rank = np.unique(ids, return_inverse=True)[1]
    leaves, examples = _group(work, 2 * rank + to_numpy(pc.is_valid(layers)), core)
    paths, operations = [], defaultdict(list)
    for slot, layer in zip(examples, gather(layers, examples).to_pylist(), strict=True):
        parts = (layer or "").split("/", MAX_DEPTH - 2)
        paths.append((subgraphs[core[slot]], *filter(None, parts)))
        if ids[slot] >= 0:
            operations[paths[-1]].append(int(ids[slot]))
    return leaves, paths, operations


def _name(path: Path) -> str:
    return "".join(f"/{part}" for part in path)
