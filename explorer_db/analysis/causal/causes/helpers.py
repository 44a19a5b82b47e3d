"""Work of the Vector, Scalar and GpSimd engines that holds the path."""

import numpy as np

from explorer_db.analysis.causal.causes.base import Cause, Thresholds, duration, on_path, percent
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.analysis.templates import counted
from explorer_db.common.arrays import to_numpy
from explorer_db.computed.causal.edges import at
from explorer_db.computed.causal.engines import is_control
from explorer_db.computed.causal.steps import DMA_OPCODES, Flags, find

_HELPERS = ("Vector", "Scalar", "GpSimd")
_TABLE_LOAD = "ACT_TABLE_LOAD"
_TABLES = f"""
SELECT id, coalesce(try_cast(regexp_extract(operands, 'table_sel=(\\d+)', 1) AS INTEGER), 0)
FROM Instruction WHERE opcode = '{_TABLE_LOAD}' AND id IS NOT NULL
    AND start_ts BETWEEN {{0}} AND {{1}}
"""
_COPIES = ("COPY", "CAST", "MEMSET")
_FULL_ELEMENTS, _MAX_MERGED = 512, 16
_NS_PER_ELEMENT = 1.0
"""These engines take an element of each partition in about a cycle. The rest is a fixed cost."""


def activation_tables(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Activation tables that are loaded again, as functions of different sets alternate."""
    steps = kernel.steps
    loads = steps.opcode.among([_TABLE_LOAD]) & free
    most = int(np.bincount(steps.core[loads]).max(initial=0))
    evidence = f"The Scalar engine loads activation tables {counted(most, 'time')}"
    if most <= limits["loads"]:
        return Cause(f"{evidence}.")
    ids, tables = map(to_numpy, kernel.trace.rows(_TABLES.format(*steps.window)).columns)
    key = at(tables, find(ids, steps.id[loads])) << 8 | steps.core[loads]
    again = loads.copy()
    again[np.flatnonzero(loads)[np.unique(key, return_index=True)[1]]] = False
    if not again.any():
        return Cause(f"{evidence}, and each is another table.")
    total = int(steps.length[loads].sum())
    evidence += f", for {duration(total)}. The reloads are {on_path(kernel, again)}."
    row = kernel.place(f"Scalar {_TABLE_LOAD}", again) | {"loads": most, "load_ns": total}
    return Cause(evidence, kernel.remove(again), row)


def tiny_operations(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Many instructions whose fixed cost is far more than their work."""
    steps, elements = kernel.steps, kernel.steps.numbers("elements")
    tiny = _computing(kernel) & free & (elements > 0) & (elements <= limits["elements"])
    count = int(tiny.sum())
    evidence = (
        f"{counted(count, 'instruction')} work on at most {limits['elements']} elements in each "
        f"partition. They are {on_path(kernel, tiny)}."
    )
    if count < limits["count"] or kernel.share(tiny) <= limits["share"]:
        return Cause(evidence)
    merged = (_FULL_ELEMENTS // elements.clip(1)).clip(1, _MAX_MERGED)
    work = np.minimum(elements * _NS_PER_ELEMENT / steps.length.clip(1), 1).clip(0)
    engine = kernel.longest(steps.unit, tiny)[0]
    own = tiny & steps.unit.among([engine])
    row = kernel.place(f"{engine} {kernel.longest(steps.opcode, own)[0]}", own)
    evidence += f" The saving is for up to {merged[tiny].max()} of them in one."
    change = kernel.speed_up(tiny, 1 / (work + (1 - work) / merged))
    return Cause(evidence, change, row | {"instructions": count})


def hot_spot(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """One opcode that keeps its engine on the path."""
    steps = kernel.steps
    computing = _computing(kernel) & kernel.focus
    if not (computing & free).any():
        return Cause("The Vector, Scalar and GpSimd engines have no other work.")
    engine = kernel.longest(steps.unit, computing & free)[0]
    of_engine = computing & steps.unit.among([engine])
    opcode = kernel.longest(steps.opcode, of_engine & free)[0]
    own = of_engine & steps.opcode.among([opcode])
    active = kernel.share(of_engine)
    share = kernel.share(own & free) / active if active else 0
    evidence = (
        f"The {engine} engine is {percent(active)} of the critical path, and {opcode} is "
        f"{percent(share)} of that."
    )
    row = {"share": share, "active_share": active}
    if active < limits["active_share"] or share <= limits["share"]:
        return Cause(evidence, row=row)
    is_copy = opcode in _COPIES
    is_whole = ((steps.opcode.among([opcode]) & steps.in_window) == (own & free)).all()
    return Cause(
        f"{evidence} The saving is for it taking no time.",
        kernel.remove(own & free),
        row
        | kernel.place(f"{engine} {opcode}", own)
        | {"copies": is_copy, "computes": not is_copy},
        ("--remove", f"opcode={opcode}") if is_whole else (),
        is_bound=not is_copy,
    )


def _computing(kernel: Kernel) -> Flags:
    steps = kernel.steps
    other = is_control(steps) | steps.opcode.among([*DMA_OPCODES, _TABLE_LOAD, None])
    return steps.unit.among(_HELPERS) & ~other
