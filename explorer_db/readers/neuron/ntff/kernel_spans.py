"""When the kernel, and each NKI call site in it, ran in each execution."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import table_of, to_arrow, to_numpy
from explorer_db.readers.base import Batch
from explorer_db.readers.neuron.neff.column_ops import find, gather
from explorer_db.readers.neuron.neff.model import Neff
from explorer_db.readers.neuron.ntff.executions import FOREVER, Executions
from explorer_db.readers.neuron.ntff.instructions import ExecutedInstructions
from explorer_db.readers.neuron.ntff.slots import Slots
from explorer_db.readers.neuron.programs import Integers

_SET_ORDERING_MODE = 0xB1
"""The compiler's, but a core with nothing to do runs it too."""


class _Bounds:
    """The first start and last end of each of some groups of instructions."""

    def __init__(self, groups: int) -> None:
        self.start, self.end = np.full(groups, FOREVER), np.full(groups, -FOREVER)

    def add(self, group: Integers, start: Integers, end: Integers) -> None:
        np.minimum.at(self.start, group, start)
        np.maximum.at(self.end, group, end)


class KernelSpans:
    """Gathers the spans over all cores, in the nanoseconds of Instruction."""

    def __init__(self, executions: int, neffs: Mapping[int, Neff]) -> None:
        self._neffs = neffs
        ids = [to_numpy(neff.call_sites["nki_call_site_id"]) for neff in neffs.values()]
        self._site_ids = np.unique(np.concatenate([np.empty(0, np.int64), *ids]))
        self._kernel = _Bounds(executions)
        self._sites = _Bounds(executions * len(self._site_ids))
        self._is_unknown = np.zeros(executions, bool)

    def on_core(self, slots: Slots) -> Callable[[ExecutedInstructions, pa.Table], None]:
        """Return a function that takes the instructions that ran on a core, and their rows."""
        is_runtime = to_numpy(slots.columns["is_runtime"], missing=-1)
        is_unknown = is_runtime < 0
        is_kernel = (is_runtime == 0) & (slots.opcode != _SET_ORDERING_MODE)
        site = np.full(len(slots), -1)
        if len(self._site_ids) and "nki_call_site_id" in slots.columns.column_names:
            site = find(self._site_ids, to_numpy(slots.columns["nki_call_site_id"], missing=-1))

        def add(ran: ExecutedInstructions, rows: pa.Table) -> None:
            start, end = to_numpy(rows["start_ts"]), to_numpy(rows["end_ts"])
            self._is_unknown[ran.execution[is_unknown[ran.slot]]] = True
            own = is_kernel[ran.slot]
            self._kernel.add(ran.execution[own], start[own], end[own])
            if len(self._site_ids):
                own = site[ran.slot] >= 0
                group = ran.execution[own] * len(self._site_ids) + site[ran.slot[own]]
                self._sites.add(group, start[own], end[own])

        return add

    def windows(self) -> dict[str, pa.Array]:
        """Return the two columns of ExecutionInfo."""
        start, end = self._kernel.start, self._kernel.end
        is_known = (end > start) & ~self._is_unknown
        return {
            "kernel_start_ts": to_arrow(start, is_known),
            "kernel_end_ts": to_arrow(end, is_known),
        }

    def call_sites(self, executions: Executions, neff_names: pa.Array) -> Iterator[Batch]:
        """Yield the rows of NkiKernelCallSites. `neff_names` is by execution."""
        for model, neff in self._neffs.items():
            runs, sites = np.flatnonzero(executions.model == model), neff.call_sites
            run, row = np.repeat(runs, len(sites)), np.tile(np.arange(len(sites)), len(runs))
            if not len(run):
                continue
            site = np.searchsorted(self._site_ids, to_numpy(sites["nki_call_site_id"]))[row]
            group = run * len(self._site_ids) + site
            start, end = self._sites.start[group], self._sites.end[group]
            columns = {
                name: gather(sites[name].combine_chunks(), row) for name in sites.column_names
            } | {
                "execution_index": run,
                "neff_name": gather(neff_names, run),
                "start_ts": to_arrow(start, end >= start),
                "end_ts": to_arrow(end, end >= start),
            }
            yield Batch("NkiKernelCallSites", table_of(columns))
