"""Time that no work of the kernel explains, and a core that has less of it than the other."""

import numpy as np

from explorer_db.analysis.causal.causes.base import Cause, Thresholds, duration, percent
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.computed.causal.engines import is_control
from explorer_db.computed.causal.replay import Change
from explorer_db.computed.causal.steps import DMA_OPCODES, Flags

_SATURATED = 0.75


def startup(kernel: Kernel, limits: Thresholds, _free: Flags) -> Cause:
    """A wait of unknown cause before the first compute instruction."""
    first, path = _first_compute(kernel), kernel.recorded.path
    # A wait that is pinned to its recorded time spans all the work before it.
    before = (first - np.maximum(path.start, kernel.steps.window[0])).clip(0)
    idle = float(np.minimum(kernel.lengths, before)[path.is_unknown].sum())
    lead_in, share = first - kernel.steps.window[0], idle / max(kernel.length_ns, 1)
    rest = kernel.steps.window[1] - first
    evidence = (
        f"{duration(lead_in)} of the kernel pass before its first compute instruction, and no work "
        f"explains {duration(idle)} of that."
    )
    row = {"idle_share": share, "lead_in_ns": lead_in, "rest_ns": rest}
    if share <= limits["share"]:
        return Cause(evidence, row=row)
    change = _released(kernel, kernel.graph.time - kernel.graph.unknown < first)
    return Cause(evidence, change, row | {"place": "before the first compute instruction"})


def stalls(kernel: Kernel, limits: Thresholds, _free: Flags) -> Cause:
    """Later waits of unknown cause: for the host, a collective or the other core."""
    first, path, steps = _first_compute(kernel), kernel.recorded.path, kernel.steps
    late = path.is_unknown & (path.start >= first)
    waited = np.bincount(path.step[late], kernel.lengths[late], len(steps))
    share = float(waited.sum()) / max(kernel.length_ns, 1)
    evidence = (
        f"For {percent(share)} of the critical path, an engine waits for something that "
        "the trace does not hold."
    )
    if share <= limits["share"]:
        return Cause(evidence)
    engine = steps.unit.names[int(np.argmax(np.bincount(steps.unit.codes, waited)))]
    row = kernel.place(f"the {engine} engine resumes", (waited > 0) & steps.unit.among([engine]))
    change = _released(kernel, kernel.graph.time - kernel.graph.unknown >= first)
    return Cause(
        evidence,
        change,
        row | {"waited_ns": round(waited.sum()), "is_outside": True},
        is_bound=True,
    )


def cores_in_use(kernel: Kernel) -> list[int]:
    """Return the physical cores that have a part in the kernel."""
    steps = kernel.steps
    cores: list[int] = np.unique(steps.core[steps.is_kernel]).tolist()
    return cores


def core_balance(kernel: Kernel, limits: Thresholds, *, is_tuned: bool) -> Cause:
    """A core that ends long before the other, or has no part in a kernel that `is_tuned`."""
    steps, used = kernel.steps, cores_in_use(kernel)
    start = steps.window[0]
    if len(used) > 1:
        ends = [
            int(steps.end[steps.is_kernel & (steps.core == core)].max()) - start for core in used
        ]
        evidence = (
            f"Physical core {used[0]} works for {duration(ends[0])} "
            f"and core {used[1]} for {duration(ends[1])}."
        )
        row = {"pcore0_ns": ends[0], "pcore1_ns": ends[1]}
        if min(ends) >= limits["balance"] * max(ends):
            return Cause(evidence, row=row)
        place = {"place": f"physical core {used[int(np.argmin(ends))]}"}
        return Cause(evidence, row=row | place, bound_ns=(max(ends) - min(ends)) // 2)
    if kernel.hardware.get("cores") != 2 or not used:
        return Cause("There is one physical core.")
    evidence = f"Physical core {1 - used[0]} has no part in the kernel"
    path = kernel.recorded.path
    working = np.bincount(steps.unit.codes[path.step], kernel.lengths * path.is_work)
    if not is_tuned or working.max(initial=0) < _SATURATED * kernel.length_ns:
        return Cause(f"{evidence}, but core {used[0]} is not yet kept busy.")
    halved = kernel.saving_ns(kernel.speed_up(kernel.focus, 2))
    # Both cores draw on one stack of HBM.
    moved = steps.numbers("transfer_bytes")[
        kernel.focus & (steps.flags("is_load") | steps.flags("is_store"))
    ]
    floor = round(moved.sum() * 1e9 / (kernel.hardware["hbm_peak"] or np.inf))
    return Cause(
        f"{evidence}, and core {used[0]} has nothing left to gain.",
        row={"place": f"physical core {1 - used[0]}"},
        bound_ns=max(min(halved, kernel.length_ns - floor), 0),
    )


def _first_compute(kernel: Kernel) -> int:
    """Return when the last of the cores begins to compute."""
    steps = kernel.steps
    other = (
        is_control(steps) | steps.is_transfer | steps.opcode.among([*DMA_OPCODES, "ACT_TABLE_LOAD"])
    )
    computes = steps.is_kernel & ~other
    _, first = np.unique(steps.core[computes], return_index=True)
    return int(steps.start[computes][first].max()) if len(first) else steps.window[1]


def _released(kernel: Kernel, nodes: Flags) -> Change:
    graph = kernel.graph
    chosen = nodes & (graph.unknown > 0) & np.append(kernel.focus, False)[graph.step]
    return Change(np.ones(len(kernel.steps)), released=np.flatnonzero(chosen))
