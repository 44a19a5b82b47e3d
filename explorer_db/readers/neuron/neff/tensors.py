"""The model's inputs, outputs and weights, and how often each was loaded."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import to_arrow, to_numpy
from explorer_db.readers.neuron.neff.column_ops import from_rows
from explorer_db.readers.neuron.neff.definitions import Variable
from explorer_db.readers.neuron.neff.model import Neff, Subgraph
from explorer_db.readers.neuron.programs import CompiledSlots, ExecutedSlots

_TYPES = {"INPUT": "IN", "OUTPUT": "OUT", "WEIGHT": "WEIGHT"}


def tensors(neff: Neff) -> list[tuple[Variable, Subgraph]]:
    """List each tensor once, though both cores declare the inputs and outputs."""
    found: dict[str, tuple[Variable, Subgraph]] = {}
    for graph in neff.subgraphs.values():
        for name, variable in graph.variables.items():
            if variable.place in _TYPES:
                found.setdefault(name, (variable, graph))
    return list(found.values())


def tensor_info(neff: Neff, cores: Sequence[tuple[CompiledSlots, ExecutedSlots]]) -> pa.Table:
    """Return the rows of TensorInfo. Loads are totals over all cores and the whole trace."""
    rows = []
    for variable, graph in tensors(neff):
        # A constant is listed under the name of its file.
        stem = (variable.file_name or "").removeprefix("value_").removesuffix(".npy")
        layout = graph.layouts.get(variable.name) or graph.layouts.get(stem) or (None, None)
        row = {"variable_name": variable.name, "type": _TYPES[variable.place]}
        rows.append(row | {"size": variable.size, "format": layout[0], "shape": layout[1]})
    table = from_rows(rows, variable_name=str, type=str, format=str, shape=str, size=int)
    for name, column in _loads(table, cores).items():
        table = table.append_column(f"load_to_sbuf_{name}", column)
    return table


def _loads(
    table: pa.Table, cores: Sequence[tuple[CompiledSlots, ExecutedSlots]]
) -> dict[str, pa.Array]:
    names = table["variable_name"].combine_chunks()
    # The last element gathers the loads of scratch space, which is not listed.
    count, total = np.zeros((2, len(names) + 1), dtype=np.int64)
    counted, sized = np.full((2, len(names) + 1), bool(cores))
    for compiled, executed in cores:
        slots, size = to_numpy(compiled.loads["slot"]), to_numpy(compiled.loads["bytes"], -1)
        tensor, runs = (
            to_numpy(pc.index_in(compiled.loads["variable"], names), -1),
            executed.counts[slots],
        )
        np.add.at(count, tensor, runs)
        np.add.at(total, tensor, runs * size)
        sized[tensor[(size < 0) & (runs > 0)]] = False
        # A transfer that names no tensor may have loaded any of them.
        nameless = (to_numpy(compiled.instructions["hbm_unknown"], 0) > 0) & (executed.counts > 0)
        nameless[slots] = False
        counted &= not nameless.any()
    count, total, counted, sized = count[:-1], total[:-1], counted[:-1], (counted & sized)[:-1]
    size = to_numpy(table["size"], 0)
    return {
        "dma_count": to_arrow(count, counted),
        "total_size_bytes": to_arrow(total, sized),
        "avg_size_bytes": to_arrow(total // np.maximum(count, 1), sized & (count > 0)),
        "repeat_factor": to_arrow(total / np.maximum(size, 1), sized & (size > 0)),
    }
