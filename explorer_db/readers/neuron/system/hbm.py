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

from explorer_db.common.arrays import flags, texts, to_arrow, to_numpy
from explorer_db.common.issues import Issue
from explorer_db.readers.base import Context
from explorer_db.readers.common.attributes import Integers, integers
from explorer_db.readers.common.spool import Spool
from explorer_db.readers.neuron.system.spans import Spans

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
_CORE = ("device_idx", "hbm_idx", "nc_idx")
_CALL = ("category", "change", "total", "category_total")
_MAX_BYTES = 1 << 48
_UNSEEN = np.iinfo(np.int64).min

RUN_CALLS = 1024
"""How many calls are tested at once for continuing their series."""

Stack = tuple[int, int]


@dataclass(slots=True, eq=False)
class _Core:
    """The latest totals of a physical core. In a list of them, the latest to change comes first."""

    total: int
    categories: dict[int, int] = field(default_factory=dict)


class HbmLevels:
    """Collects the allocations of a process whose logical cores have `cores` physical ones each."""

    def __init__(self, context: Context, cores: int) -> None:
        self._steps = Spool(context, "steps")
        self._changes = Spool(context, "changes")
        self._size = cores
        self._cores: dict[tuple[int, int, int], list[_Core]] = defaultdict(list)
        self._levels: dict[Stack, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._breaks = 0
        self._impossible = 0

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
        steps = pa.Table.from_arrays(columns, ["timestamp", *_CORE, *_CALL])
        steps = steps.filter(to_arrow(on_stack)).drop_null()
        sizes = np.stack([to_numpy(steps[name]) for name in _CALL])
        possible = (sizes.min(axis=0) > -_MAX_BYTES) & (sizes.max(axis=0) < _MAX_BYTES)
        self._impossible += int((~possible).sum())
        self._steps.add(steps if possible.all() else steps.filter(to_arrow(possible)))

    def rows(self) -> Iterator[pa.Table]:
        """Yield rows of SystemProfileHbmUsage, one for each call.

        A first pass finds what was held before the trace began, which a core shows only at its
        first call in each category. The second adds up the changes from there.
        """
        for steps in self._steps.sorted_by('"timestamp"'):
            changes = self._changes_in(steps)
            for name, column in zip(("total", "category_total"), changes.T, strict=True):
                steps = steps.set_column(steps.column_names.index(name), name, to_arrow(column))
            self._changes.add(steps.drop_columns(["nc_idx", "change"]))
        for changes in self._changes:
            device, hbm = to_numpy(changes["device_idx"]), to_numpy(changes["hbm_idx"])
            for stack, levels in self._levels.items():
                if (own := (device == stack[0]) & (hbm == stack[1])).any():
                    yield _accumulated(changes.filter(to_arrow(own)), levels)

    def issues(self) -> Iterator[Issue]:
        """Say where the series could not be told apart for certain, and what was left out."""
        if self._impossible:
            message = "Allocations of an impossible size are not in SystemProfileHbmUsage."
            yield Issue("bad_allocation", "warning", message, self._impossible)
        if self._breaks:
            message = (
                "HBM totals do not follow from the calls before them, so SystemProfileHbmUsage "
                "may credit them to the wrong physical core and be off."
            )
            yield Issue("hbm_total_jumps", "warning", message, self._breaks)

    def _changes_in(self, steps: pa.Table) -> Integers:
        """Return by how much each call changed its core's total, and that of its category."""
        owners, calls = (np.stack([to_numpy(steps[n]) for n in names]) for names in (_CORE, _CALL))
        changes = np.repeat(calls[1, :, None], 2, axis=1)
        order = np.lexsort(owners)
        for own in np.split(order, np.flatnonzero(np.diff(owners[:, order]).any(axis=0)) + 1):
            device, hbm, nc = owners[:, own[0]].tolist()
            cores = self._cores[device, hbm, nc]
            for run in np.split(own, range(RUN_CALLS, len(own), RUN_CALLS)):
                if not _continue(cores, calls[:, run]):
                    changes[run] = list(self._follow(cores, (device, hbm), calls[:, run]))
        return changes

    def _follow(
        self, cores: list[_Core], stack: Stack, calls: Integers
    ) -> Iterator[tuple[int, int]]:
        """Yield the changes call by call, for the rare run in which a series starts or breaks."""
        for category, change, total, part in calls.T.tolist():
            before, part_before = total - change, part - change
            for core in cores:
                if core.total == before and core.categories.get(category) == part_before:
                    break
            else:
                core = self._core_for(cores, stack, before, total)
                if category not in core.categories:
                    core.categories[category] = part - (total - core.total == change) * change
                    self._levels[stack][category] += core.categories[category]
            yield total - core.total, part - core.categories[category]
            core.total, core.categories[category] = total, part
            cores.remove(core)
            cores.insert(0, core)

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


def _continue(cores: list[_Core], calls: Integers) -> bool:
    """If every call continues one of the two latest cores, bring these up to date and say so.

    A call that does not start from the total of the call before it must be the other core's.
    """
    if not cores:
        return False
    category, change, total, part = calls
    side = np.cumsum(total - change != np.append(cores[0].total, total[:-1])) % 2
    held = np.full((2, _TOTAL + 1), _UNSEEN)
    for levels, core in zip(held, cores, strict=False):
        levels[[*core.categories, _TOTAL]] = [*core.categories.values(), core.total]

    series = np.concatenate([side * (_TOTAL + 1) + index for index in (category, _TOTAL)])
    order = np.argsort(series.astype(np.uint8), kind="stable")
    series, after = series[order], np.append(part, total)[order]
    is_first = np.diff(series, prepend=-1) != 0
    before = np.where(is_first, held.flat[series], np.roll(after, 1))
    if (before == _UNSEEN).any() or (after - before != np.tile(change, 2)[order]).any():
        return False

    is_last = np.roll(is_first, -1)
    held.flat[series[is_last]] = after[is_last]
    for latest, core in zip(held.tolist(), cores, strict=False):
        core.total, core.categories = latest[_TOTAL], {c: latest[c] for c in core.categories}
    if side[-1]:
        cores[:2] = cores[1], cores[0]
    return True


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
