"""Turns the running totals that allocations carry into the level of each HBM stack.

A total is that of one *physical* core, though the event names only the logical core. So the
allocations of a logical core of two interleave two series, which continuity alone tells apart:
the total before a call is the total after the same core's previous call.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.readers.arrays import texts, to_arrow, to_numpy
from explorer_db.readers.base import Context, Issue
from explorer_db.readers.system.attributes import Integers, flags, integers
from explorer_db.readers.system.pairing import Spans
from explorer_db.readers.system.spool import Spool

CATEGORIES = {
    "generic": "generic_bytes",
    "pe": "tensor_instructions_bytes",
    "act": "scalar_instructions_bytes",
    "pool": "gpsimd_instructions_bytes",
    "io": "io_bytes",
    "spill": "dram_spill_bytes",
    "weight": "weights_bytes",
    "profiler buffers": "profiler_buffers_bytes",
    "act table": "scalar_table_bytes",
    "dve": "vector_instructions_bytes",
    "sp": "sync_instructions_bytes",
    "shared scratchpad": "shared_scratchpad_bytes",
    "tensor": "tensors_bytes",
    "ucode": "ucode_lib_bytes",
    "pool stdio": "gpsimd_stdio_bytes",
    "collectives": "collectives_bytes",
    "scratchpad": "scratchpad_bytes",
    "dma rings runtime": "dma_rings_runtime_bytes",
    "dma rings spill": "dma_rings_spill_bytes",
    "dma rings io": "dma_rings_io_bytes",
    "dma rings collectives": "dma_rings_collectives_bytes",
}
"""The column for each `usage_type`."""

_OTHER = len(CATEGORIES)
_TOTAL = _OTHER + 1
_STEP = ("device_idx", "hbm_idx", "nc_idx", "category", "change", "total", "category_total")

Stack = tuple[int, int]


@dataclass(slots=True)
class _Core:
    """The latest totals of a physical core."""

    total: int
    categories: dict[int, int] = field(default_factory=dict)


class HbmLevels:
    """Collects the allocations of a process whose logical cores have `cores` physical ones each."""

    def __init__(self, context: Context, cores: int) -> None:
        self._steps = Spool(context.cursor, "steps")
        self._changes = Spool(context.cursor, "changes")
        self._size = cores
        self._cores: dict[tuple[int, int, int], list[_Core]] = defaultdict(list)
        self._levels: dict[Stack, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._breaks = 0

    def add(self, spans: Spans) -> None:
        """Note the calls that changed the memory held on a stack."""

        def number(name: str) -> pa.Array:
            return integers(spans.attributes.column(name))

        usage = pc.index_in(spans.attributes.column("usage_type"), texts(CATEGORIES))
        columns = [
            spans.rows["end_ts"],
            *(number("mla_idx"), number("hbm_idx"), spans.rows["nc_idx"]),
            pc.coalesce(usage.cast(pa.int64()), to_arrow(np.array([_OTHER]))[0]),
            pc.coalesce(number("allocated_bytes"), pc.negate(number("freed_bytes"))),
            *(number("total_bytes"), number("usage_type_total_bytes")),
        ]
        on_stack = flags(number("is_nc_hbm").cast(pa.bool_()))  # The others are in host memory.
        steps = pa.Table.from_arrays(columns, ["timestamp", *_STEP])
        self._steps.add(steps.filter(to_arrow(on_stack)).drop_null())

    def rows(self) -> Iterator[pa.Table]:
        """Yield rows of SystemProfileHbmUsage, one for each call.

        A first pass finds what was held before the trace began, which a core shows only at its
        first call in each category. The second adds up the changes from there.
        """
        for steps in self._steps.sorted_by('"timestamp"'):
            changes = np.array(list(self._follow(steps)), np.int64).reshape(-1, 2)
            for name, column in zip(("total", "category_total"), changes.T, strict=True):
                steps = steps.set_column(steps.column_names.index(name), name, to_arrow(column))
            self._changes.add(steps.drop_columns(["nc_idx", "change"]))
        for changes in self._changes.select("FROM changes"):
            device, hbm = to_numpy(changes["device_idx"]), to_numpy(changes["hbm_idx"])
            for stack, levels in self._levels.items():
                if (own := (device == stack[0]) & (hbm == stack[1])).any():
                    yield _accumulated(changes.filter(to_arrow(own)), levels)

    def issues(self) -> Iterator[Issue]:
        """Say where the series could not be told apart for certain."""
        if self._breaks:
            message = (
                "HBM totals do not follow from the calls before them, so SystemProfileHbmUsage "
                "may credit them to the wrong physical core and be off."
            )
            yield Issue("hbm_total_jumps", "warning", message, self._breaks)

    def _follow(self, steps: pa.Table) -> Iterator[tuple[int, int]]:
        """Yield by how much each call changed its core's total, and that of its category."""
        columns = (to_numpy(steps[name]).tolist() for name in _STEP)
        for device, hbm, nc, category, change, total, part in zip(*columns, strict=True):
            cores, before, part_before = self._cores[device, hbm, nc], total - change, part - change
            for core in cores:
                if core.total == before and core.categories.get(category) == part_before:
                    break
            else:
                core = self._core_for(cores, (device, hbm), before, total)
                if category not in core.categories:
                    core.categories[category] = part - (total - core.total == change) * change
                    self._levels[device, hbm][category] += core.categories[category]
            yield total - core.total, part - core.categories[category]
            core.total, core.categories[category] = total, part

    def _core_for(self, cores: list[_Core], stack: Stack, before: int, after: int) -> _Core:
        """Place a call that is the first of its category or core, that failed, or that jumps."""
        for core in cores:
            if core.total == before:
                return core
        if len(cores) < self._size:
            cores.append(_Core(before))
            self._levels[stack][_TOTAL] += before
            return cores[-1]
        nearest = min(cores, key=lambda core: (core.total != after, abs(core.total - before)))
        self._breaks += self._size > 1 and nearest.total != after
        return nearest


def _accumulated(changes: pa.Table, levels: dict[int, int]) -> pa.Table:
    """Apply one stack's changes to its `levels`, and return the level after each."""
    category, part = to_numpy(changes["category"]), to_numpy(changes["category_total"])

    def level(index: int, steps: Integers) -> Integers:
        after = levels[index] + np.cumsum(steps)
        levels[index] = int(after[-1])
        return after

    total = level(_TOTAL, to_numpy(changes["total"]))
    named = {
        name: level(index, part * (category == index))
        for index, name in enumerate(CATEGORIES.values())
        if index in levels
    }
    rest = total - sum(named.values())
    rows = changes.select(["timestamp", "device_idx", "hbm_idx"])
    for name, column in (named | {"total_bytes": total}).items():
        rows = rows.append_column(name, to_arrow(column))
    return rows.append_column("unknown_bytes", to_arrow(rest, rest >= 0))
