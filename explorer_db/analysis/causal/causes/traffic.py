"""Data that need not move: spills, small round trips and reloads."""

from dataclasses import replace
from itertools import compress

import numpy as np

from explorer_db.analysis.causal.causes.base import (
    Cause,
    Thresholds,
    duration,
    on_path,
    others,
    size,
)
from explorer_db.analysis.causal.causes.fusion import fused
from explorer_db.analysis.causal.causes.transfers import access_pattern, tensor_place
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.analysis.templates import counted, format_value
from explorer_db.computed.causal.steps import Flags, Integers, Steps

_NAMED_SHARE = 0.95
_NEEDS_NAMES = Cause("It needs named transfers: give the NTFF with its NEFF.", is_unknown=True)
_SIZES = """
SELECT tensor, sum(least)::BIGINT, bool_or(least < most) FROM (
    SELECT _tensor_name(variable_name) AS tensor, min(size) AS least, max(size) AS most
    FROM TensorInfo GROUP BY variable_name
) GROUP BY tensor
"""
"""Each tensor's least size, and whether the models of the trace give that name different sizes."""
_SBUF_BYTES = "SELECT 128 * max(partition_bytes) FROM _sbuf_sizes()"
_MAX_OPTIONS = 3
_FUSION_SHARE = 0.1
"""Fusing assumes more than removing does, so it counts only if it gains this much more."""


def spills(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Scratch tensors that go out to HBM and come back."""
    if not _is_named(kernel):
        return _NEEDS_NAMES
    steps = kernel.steps
    chosen = _round_trips(steps, free) & ~_is_small(steps, limits["small_bytes"])
    moved, is_load = steps.numbers("transfer_bytes"), steps.flags("is_load")
    saved, reloaded = int(moved[chosen & ~is_load].sum()), int(moved[chosen & is_load].sum())
    read_share = reloaded / max(int(moved[is_load & kernel.focus].sum()), 1)
    row = {"spill_save_bytes": saved, "spill_reload_bytes": reloaded, "read_share": read_share}
    if not chosen.any():
        return Cause("No large tensor goes out to HBM and comes back.", row=row)
    evidence = f"{size(saved)} go out to HBM and {size(reloaded)} come back."
    if max(read_share, kernel.share(kernel.with_triggers(chosen))) <= limits["reload_share"]:
        return Cause(evidence, row=row)
    removal, fusion = _removal(kernel, chosen, evidence, row), fused(kernel, chosen)
    removed_ns = kernel.saving_ns(kernel.remove(kernel.with_triggers(chosen)))
    if kernel.saving_ns(fusion) - removed_ns < _FUSION_SHARE * kernel.length_ns:
        return removal
    evidence = (
        f"{removal.evidence} One loop stores all of it before another loads it, so removing only "
        f"the transfers gains {duration(removed_ns)}. The saving is for fusing the loops, whose "
        "work then overlaps."
    )
    return replace(removal, evidence=evidence, change=fusion, options=())


def round_trips(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """A few bytes that pass through HBM, as to reach other partitions."""
    if not _is_named(kernel):
        return _NEEDS_NAMES
    steps = kernel.steps
    chosen = _round_trips(steps, free) & _is_small(steps, limits["small_bytes"])
    if not chosen.any():
        return Cause("No small tensor goes out to HBM and comes back.")
    moved, is_load = steps.numbers("transfer_bytes"), steps.flags("is_load")
    stored, loaded = moved[chosen & ~is_load], moved[chosen & is_load]
    is_broadcast = loaded.sum() >= 2 * stored.sum()
    evidence = (
        f"{counted(len(stored), 'time')}, {size(stored.mean())} are stored to HBM only to be "
        + (
            f"broadcast: they come back as {size(loaded.mean())}."
            if is_broadcast
            else "loaded again."
        )
    )
    return _removal(kernel, chosen, evidence, {"round_trips": len(stored)})


def reloads(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Tensors of which one core loads more than they hold."""
    if not _is_named(kernel):
        return _NEEDS_NAMES
    steps = kernel.steps
    loads = steps.flags("is_load") & free & (steps.tensor.codes > 0)
    tensors, least, varies = (each.to_pylist() for each in kernel.trace.rows(_SIZES).columns)
    known = dict(zip(tensors, least, strict=True))
    sizes = np.array([known.get(name) or np.inf for name in steps.tensor.names])
    key = steps.tensor.codes * (steps.core.max() + 1) + steps.core
    loaded = np.bincount(key, steps.numbers("read_bytes") / steps.numbers("copies").clip(1) * loads)
    # What is stored between loads is new data.
    stored = _by_tensor(steps, steps.numbers("transfer_bytes"), steps.flags("is_store"))
    needed = np.maximum(sizes[steps.tensor.codes], stored)
    # A broadcast reads its tensor once for each partition, and is still one load.
    factor = np.minimum(loaded[key] / needed, np.bincount(key, loads)[key])
    suspects = loads & (factor > limits["factor"])
    chosen = suspects & ~steps.tensor.among(list(compress(tensors, varies)))
    if suspects.any() and not chosen.any():
        name = steps.tensor.names[steps.tensor.codes[suspects][0]]
        return Cause(
            f"The size of {name} differs between the trace's models. Capture this model alone.",
            is_unknown=True,
        )
    if not chosen.any():
        return Cause(f"No tensor is loaded over {limits['factor']:g} times.")
    work = kernel.with_triggers(chosen)
    names = kernel.longest(steps.tensor, work)
    own = chosen & steps.tensor.among(names[:1])
    times, whole = float(factor[own].max()), known[names[0]]
    excess = round(float((steps.numbers("read_bytes")[chosen] * (1 - 1 / factor[chosen])).sum()))
    evidence = (
        f"One core loads {format_value(times, 'ratio')} times the size of {names[0]} "
        f"({size(whole)})."
        f"{others(names, 'tensor')} The loads are {on_path(kernel, work)}."
    )
    row = {"reload_factor": times, "size_bytes": whole, "excess_bytes": excess}
    row |= tensor_place(kernel, own) | {"pattern": access_pattern(steps, own)}
    each = np.where(steps.is_transfer, factor, factor[steps.transfer])
    room = kernel.trace.rows(_SBUF_BYTES)[0][0].as_py()
    is_large = room is not None and whole > room
    evidence += " It does not fit in SBUF, so one load of it may be out of reach." * is_large
    return Cause(evidence, kernel.speed_up(work, np.maximum(each, 1)), row, is_bound=is_large)


def excess_reads(kernel: Kernel, _limits: Thresholds, _free: Flags) -> Cause:
    """With names, the other rules find all of it. Without them, no sizes are known either."""
    if not _is_named(kernel):
        return _NEEDS_NAMES
    return Cause("The rules spills and reloads account for any excess, by tensor.")


def _is_named(kernel: Kernel) -> bool:
    steps = kernel.steps
    moved = steps.numbers("transfer_bytes") * (steps.is_transfer & kernel.focus)
    return bool(moved[steps.tensor.codes > 0].sum() >= _NAMED_SHARE * moved.sum())


def _by_tensor(steps: Steps, values: Integers | Flags, chosen: Flags) -> Integers:
    """Give each step the total over the chosen transfers of its tensor, on its core."""
    key = steps.tensor.codes * (steps.core.max() + 1) + steps.core
    totals: Integers = np.bincount(key, values * chosen).astype(np.int64)[key]
    return totals


def _round_trips(steps: Steps, free: Flags) -> Flags:
    """The transfers of scratch tensors that one core both stores and loads."""
    scratch = steps.flags("is_scratch") & free & (steps.tensor.codes > 0)
    stores, loads = steps.flags("is_store"), steps.flags("is_load")
    both = (_by_tensor(steps, stores, scratch) > 0) & (_by_tensor(steps, loads, scratch) > 0)
    return scratch & both & (stores | loads)


def _is_small(steps: Steps, limit: int) -> Flags:
    stores = steps.flags("is_store")
    stored = _by_tensor(steps, steps.numbers("transfer_bytes"), stores)
    return stored <= limit * _by_tensor(steps, stores, stores)


def _removal(kernel: Kernel, chosen: Flags, evidence: str, row: dict[str, float]) -> Cause:
    steps, work = kernel.steps, kernel.with_triggers(chosen)
    names = kernel.longest(steps.tensor, work)
    own = chosen & steps.tensor.among(names[:1])
    loads = own & steps.flags("is_load")
    is_whole = len(names) <= _MAX_OPTIONS and (steps.tensor.among(names) == work).all()
    options = [word for name in names for word in ("--remove", f"tensor={name}")]
    return Cause(
        f"{evidence} With the instructions that start them, that is {on_path(kernel, work)}."
        f"{others(names, 'tensor')}",
        kernel.remove(work),
        row | tensor_place(kernel, own) | {"pattern": access_pattern(steps, loads)},
        tuple(options) if is_whole else (),
    )
