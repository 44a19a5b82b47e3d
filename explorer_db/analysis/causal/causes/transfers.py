"""Data that moves in the wrong shape, and the cost of describing it."""

import numpy as np

from explorer_db.analysis.causal.causes.base import (
    Cause,
    Thresholds,
    on_path,
    others,
    percent,
    size,
)
from explorer_db.analysis.causal.kernel import Kernel, Place
from explorer_db.analysis.templates import counted, format_value
from explorer_db.computed.causal.engines import ADDRESS_OPCODES
from explorer_db.computed.causal.replay import Change, Floats
from explorer_db.computed.causal.steps import DMA_OPCODES, NONE, Flags, Steps

_PARTITIONS, _DMA_ENGINES = 128, 16
_FULL_BYTES = _PARTITIONS * 4096
"""AWS's guide to DMA bandwidth asks for 4 KiB in every partition."""
_LONG_RUN = 2048
_START_UP_BYTES = _PARTITIONS * 512
"""A transfer no larger than this ends before the DMA engines reach their rate."""
_MIN_MERGED = 4
_SLOW_SHARE = 0.6


def access_pattern(steps: Steps, transfers: Flags) -> str | None:
    """Describe the median of some transfers."""
    moved, partitions, run = (
        int(np.median(steps.numbers(name)[transfers]))
        for name in ("transfer_bytes", "partitions", "run_bytes")
    )
    text = f"transfers of {size(moved)}"
    text += f" over {counted(partitions, 'partition')}" if partitions > 0 else ""
    return text + (f", in runs of {size(run)} in HBM" if 0 < run < moved else "")


def tensor_place(kernel: Kernel, transfers: Flags) -> Place:
    """Say where the transfers of one tensor are."""
    work = kernel.with_triggers(transfers)
    tensor = next(iter(kernel.longest(kernel.steps.tensor, work)), None)
    return kernel.place(f"tensor {tensor}" if tensor else None, work) | {"tensor": tensor}


def addresses(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """An engine that works out the address of each of many transfers."""
    steps = kernel.steps
    working = steps.opcode.among(ADDRESS_OPCODES) & free
    engine = next(iter(kernel.longest(steps.unit, working)), None)
    working &= steps.unit.among([engine])
    starts = steps.opcode.among(DMA_OPCODES) & steps.unit.among([engine]) & free
    if kernel.share(working) <= limits["share"] or not starts.any():
        return Cause(f"Work on addresses is {on_path(kernel, working)}.")
    transfers = np.append(starts, False)[steps.trigger]
    merged = _merge_factor(steps, transfers)
    opcodes = " and ".join(kernel.longest(steps.opcode, working)[:2])
    evidence = (
        f"{engine} works out addresses for {counted(int(starts.sum()), 'transfer')}. That "
        f"({opcodes}) is {on_path(kernel, working)}, and making their descriptors is "
        f"{percent(kernel.share(starts))} more."
    )
    row = kernel.place(f"{engine} {opcodes}", working | starts) | {"for_addresses": True}
    if transfers.any():
        row |= {"pattern": access_pattern(steps, transfers)}
    factor = float(1 / np.mean(1 / merged[transfers])) if transfers.any() else 1.0
    if factor < 2:
        return Cause(evidence, kernel.remove(working), row, is_bound=True)
    change = _merged(kernel, transfers, merged) & kernel.speed_up(working, factor)
    return Cause(
        f"{evidence} The saving is for transfers {factor:.0f} times as large.", change, row
    )


def descriptors(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """GpSimd making descriptors, for transfers that merging would not help."""
    steps = kernel.steps
    starts = steps.opcode.among(DMA_OPCODES) & steps.unit.among(["GpSimd"]) & free
    evidence = f"Making descriptors on GpSimd is {on_path(kernel, starts)}."
    if kernel.share(starts) <= limits["share"]:
        return Cause(evidence)
    opcode = kernel.longest(steps.opcode, starts)[0]
    row = kernel.place(f"GpSimd {opcode}", starts) | {"for_descriptors": True}
    return Cause(evidence, kernel.remove(starts), row, is_bound=True)


def thin_strips(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Transfers of few partitions or of very short runs, where the packets are what takes long."""
    steps = kernel.steps
    partitions, run = steps.numbers("partitions"), steps.numbers("run_bytes")
    thin = (partitions != NONE) & (partitions <= limits["partitions"])
    thin |= (run != NONE) & (run <= limits["run_bytes"])
    thin |= (kernel.graph.dma_engines * _PARTITIONS // _DMA_ENGINES) <= limits["partitions"]
    thin &= free & (kernel.graph.dma_engines > 0) & (steps.numbers("transfer_bytes") >= _LONG_RUN)
    return _reshaped(kernel, thin, "in thin strips", spread=True)


def small_dma(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Transfers that are small, and many enough to merge."""
    steps = kernel.steps
    moved = steps.numbers("transfer_bytes")
    small = steps.is_transfer & free & (moved < max(limits["mean_bytes"], _PARTITIONS * _LONG_RUN))
    small &= _merge_factor(steps, small) >= _MIN_MERGED
    return _reshaped(kernel, small, "in small pieces")


def dma_efficiency(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Packets that are below the sustained rate for short runs in HBM, or far below it."""
    steps, run = kernel.steps, kernel.steps.numbers("run_bytes")
    if (factor := _rate_factor(kernel, limits["sustained"])) is None:
        return Cause("It needs a known instance type.", is_unknown=True)
    is_short = (run != NONE) & (run < _LONG_RUN)
    slow = 1 / factor <= np.where(is_short, 1 - limits["gap"], _SLOW_SHARE)
    slow &= free & (steps.numbers("transfer_bytes") > _START_UP_BYTES)
    if not slow.any():
        share = limits["sustained"] or kernel.hardware["sustained_share"]
        rate = format_value(kernel.hardware["dma_peak"] * share, "bytes/s")
        return Cause(f"The DMA engines move packets near their sustained rate, {rate} in all.")
    own, names = _of_first_tensor(kernel, slow)
    busy = kernel.graph.busy_ns[own]
    evidence = (
        f"The DMA engines move {names[0] if names else 'data'} at "
        f"{percent(float((busy / factor[own]).sum() / busy.sum()))} of their sustained rate."
        f"{others(names, 'tensor')} Those transfers are {on_path(kernel, slow)}."
    )
    row = tensor_place(kernel, own) | {"pattern": access_pattern(steps, own)}
    return Cause(evidence, kernel.speed_up(slow, factor), row)


def _of_first_tensor(kernel: Kernel, transfers: Flags) -> tuple[Flags, list[str]]:
    names = kernel.longest(kernel.steps.tensor, kernel.with_triggers(transfers))
    return transfers & kernel.steps.tensor.among(names[:1] or [None]), names


def _reshaped(kernel: Kernel, transfers: Flags, how: str, *, spread: bool = False) -> Cause:
    steps = kernel.steps
    if not transfers.any():
        return Cause(f"No tensor moves {how}.")
    own, names = _of_first_tensor(kernel, transfers)
    merged, work = _merge_factor(steps, transfers), kernel.with_triggers(transfers)
    verb = "stored" if steps.flags("is_store")[own].all() else "loaded"
    count, mean = int(own.sum()), float(steps.numbers("transfer_bytes")[own].mean())
    evidence = (
        f"{names[0] if names else 'Data'} is {verb} {how}: {counted(count, 'transfer')} of "
        f"{size(mean)}.{others(names, 'tensor')} "
        f"Such transfers are {on_path(kernel, work)}"
    )
    starting = work & ~transfers
    if kernel.share(starting) > kernel.share(transfers):
        evidence += f", mostly as {kernel.longest(steps.unit, starting)[0]} starts each of them"
    times = format_value(float(merged[own].mean()), "ratio")
    evidence += f". The saving is for {times} times fewer." if merged[own].max() > 1 else "."
    figures = {"transfers": count, "mean_transfer_bytes": mean}
    row = {**tensor_place(kernel, own), "pattern": access_pattern(steps, own), **figures}
    # Without names, they may be of different tensors, which cannot be merged.
    return Cause(
        evidence, _merged(kernel, transfers, merged, spread=spread), row, is_bound=not names
    )


def _merge_factor(steps: Steps, transfers: Flags) -> Floats:
    """How many transfers could be one: those of a tensor, a direction, a core and a queue."""
    key = steps.tensor.codes.astype(np.int64) * 2 + steps.flags("is_store")
    key = key << 16 | steps.core << 8
    key += steps.numbers("lane").clip(0, 0xFF)
    _, member, count = np.unique(key[transfers], return_inverse=True, return_counts=True)
    factor = np.ones(len(steps))
    room = _FULL_BYTES / steps.numbers("transfer_bytes")[transfers].clip(1)
    factor[transfers] = np.maximum(np.minimum(count[member], room), 1)
    return factor


def _rate_factor(kernel: Kernel, sustained: float | None = None) -> Floats | None:
    """How much faster each transfer's packets would be at the rate that AWS says DMA sustains."""
    if not (peak := kernel.hardware.get("dma_peak")):
        return None
    rate = peak * (sustained or kernel.hardware["sustained_share"]) / _DMA_ENGINES / 1e9
    ideal = kernel.steps.numbers("transfer_bytes").clip(1) / rate
    return np.where(kernel.steps.is_transfer, np.maximum(kernel.graph.busy_ns / ideal, 1), 1)


def _merged(kernel: Kernel, transfers: Flags, factor: Floats, *, spread: bool = False) -> Change:
    """Fewer triggers, and packets at the sustained rate. If `spread`, over all the DMA engines."""
    steps, rate = kernel.steps, _rate_factor(kernel)
    packets = np.ones(len(steps)) if rate is None else rate
    if spread:
        packets = packets * _DMA_ENGINES / kernel.graph.dma_engines.clip(1, _DMA_ENGINES)
    each = np.where(steps.is_transfer, packets, factor[steps.transfer])
    return kernel.speed_up(kernel.with_triggers(transfers), each)
