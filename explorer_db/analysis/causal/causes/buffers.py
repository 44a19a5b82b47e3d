"""Waits for a buffer to come free, which more buffers would end.

A wait is for a buffer, and not for data, if what it holds up uses nothing that the signaller wrote.
"""

import numpy as np

from explorer_db.analysis.causal.causes.base import Cause, Thresholds, duration, percent
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.analysis.templates import counted
from explorer_db.common.arrays import to_numpy
from explorer_db.computed.causal.edges import Kind, at, of_kind, previous
from explorer_db.computed.causal.engines import engine_keys, is_control
from explorer_db.computed.causal.replay import Change
from explorer_db.computed.causal.steps import NONE, WAITS, Flags, Integers, Steps, find

_SIGNALS = (Kind.SEMAPHORE, Kind.COMPLETION)
_IMPLIED = 3
"""The compiler leaves out a wait that another implies, so this many earlier writes count too."""
_RANGES = """
SELECT
    static_id, (direction = 'write')::INTEGER,
    if(memory = 'psum', 1 << 24, 0) + coalesce(start_address, 0),
    if(memory = 'psum', 1 << 24, 0) + coalesce(end_address, 1 << 25),
    row_number() OVER (PARTITION BY static_id, direction ORDER BY start_address) - 1
FROM InstructionAccess WHERE memory IS DISTINCT FROM 'hbm'
"""
_MAX_READS = 4
_SBUF_PEAK = """
SELECT max(greatest(partition_0_util_percent, avg_util_percent)) FROM SbufUsage
WHERE "timestamp" <= {1}
    AND "timestamp" >= (
        SELECT coalesce(max("timestamp"), {0}) FROM SbufUsage WHERE "timestamp" <= {0}
    )
"""
_HIGHEST_ADDRESS = "SELECT max(end_address) FROM InstructionAccess WHERE memory = 'sbuf'"
_SMALLEST_SBUF = 192 << 10


def sbuf_full(kernel: Kernel, limits: Thresholds, free: Flags) -> Cause:
    """Loads that wait for a buffer, where SBUF has no room for another."""
    found, late = _late_loads(kernel, free)
    if not late.any():
        return found
    # The lifetimes are costly, and cannot fill more than the addresses that are in use.
    highest = kernel.trace.rows(_HIGHEST_ADDRESS)[0][0].as_py()
    if highest is not None and highest < limits["full"] * _SMALLEST_SBUF:
        return Cause("The kernel leaves part of SBUF unused.")
    # Another phase of the kernel may fill SBUF, and leave room in this one.
    phase = kernel.steps.start[kernel.with_triggers(late)].min(), kernel.steps.end[late].max()
    peak = kernel.trace.rows(_SBUF_PEAK.format(*phase))[0][0].as_py()
    if peak is None:
        return Cause("It needs the addresses that instructions use.", is_unknown=True)
    evidence = f"SBUF is {percent(peak)} full at its peak"
    if peak < limits["full"]:
        return Cause(f"{evidence}.")
    evidence = f"{found.evidence} {evidence}, so there is no room for one."
    return Cause(evidence, found.change, {**found.row, "peak_share": peak}, is_bound=True)


def dma_overlap(kernel: Kernel, _limits: Thresholds, free: Flags) -> Cause:
    """Loads that start only when their buffer is free."""
    return _late_loads(kernel, free)[0]


def saturation(kernel: Kernel, _limits: Thresholds, _free: Flags) -> Cause:
    """Engines that take turns at a buffer."""
    graph, steps = kernel.graph, kernel.steps
    passed = Cause("No engine on the critical path waits for another to free a buffer.")
    edge = np.flatnonzero(graph.kind == Kind.SEMAPHORE)
    source, held = graph.source[edge].astype(int), held_instructions(steps)[graph.target[edge]]
    computes = ~is_control(steps) & (steps.transfer == NONE) & kernel.focus
    crosses = (held != NONE) & computes[held] & computes[source]
    crosses &= steps.unit.codes[source] != steps.unit.codes[held]
    edge, source, held = edge[crosses], source[crosses], held[crosses]
    if not np.isin(edge, kernel.recorded.edges).any():
        return passed
    is_free = ~_may_share_data(kernel, source, held)
    critical = is_free & np.isin(edge, kernel.recorded.edges)
    if not critical.any():
        return passed
    pairs = steps.unit.codes[held] << 8 | steps.unit.codes[source]
    pair = int(np.argmax(np.bincount(pairs[critical])))
    waiter, freer = steps.unit.names[pair >> 8], steps.unit.names[pair & 0xFF]
    own = np.bincount(held[critical & (pairs == pair)], minlength=len(steps)) > 0
    evidence = (
        f"On the critical path, the {waiter} engine waits {counted(int(own.sum()), 'time')} "
        f"for {freer} to free a buffer, and not for data. "
        "The saving is for a buffer for every tile."
    )
    row = kernel.place(f"the {waiter} engine waits for {freer}", own)
    return Cause(evidence, Change(np.ones(len(steps)), edge[is_free]), row)


def _late_loads(kernel: Kernel, free: Flags) -> tuple[Cause, Flags]:
    """Return the cause, and the loads on the path that wait."""
    graph, steps, semaphores = kernel.graph, kernel.steps, kernel.graph.semaphores
    load = at(steps.transfer, at(held_instructions(steps), semaphores.holder))
    signaller = semaphores.signaller
    is_reuse = (load != NONE) & (signaller != NONE) & (steps.flags("is_load") & free)[load]
    # Scratch is data that was stored, a gather needs its indices, and loads only share semaphores.
    is_reuse &= ~steps.flags("is_scratch")[load] & ~steps.flags("is_load")[signaller]
    is_reuse &= steps.opcode.among(["DMA_DIRECT2D", "DMA_TRANSPOSE", "WRITE"])[steps.trigger[load]]
    is_stored = steps.is_transfer[signaller]
    is_reuse &= ~is_stored | (steps.tensor.codes[signaller] != steps.tensor.codes[load])
    edge = np.flatnonzero(of_kind(graph.kind, *_SIGNALS))
    waits = (semaphores.waits.step * len(graph) + signaller)[is_reuse]
    which = find(waits, graph.target[edge].astype(int) * len(graph) + graph.source[edge])
    edge, load = edge[which != NONE], load[is_reuse][which[which != NONE]]
    critical = np.isin(edge, kernel.recorded.edges)
    late = np.bincount(load[critical], minlength=len(steps)) > 0
    if not late.any():
        return Cause("No load on the critical path waits for its buffer."), late
    work = kernel.with_triggers(late)
    tensor = next(iter(kernel.longest(steps.tensor, work)), None)
    evidence = (
        f"{counted(int(late.sum()), 'load')} on the critical path start only once their "
        f"buffer is free, and take {duration(kernel.path_ns[work].sum())} of it. The saving is for "
        "a buffer for every tile."
    )
    what = f"loads of {tensor or 'data'} wait for their buffer"
    row = kernel.place(what, work & steps.tensor.among([tensor])) | {"tensor": tensor}
    # Loads that start sooner also overtake the packets of other queues.
    dropped = np.union1d(edge, np.flatnonzero(graph.kind == Kind.SHARING))
    return Cause(evidence, Change(np.ones(len(steps)), dropped), row), late


def held_instructions(steps: Steps) -> Integers:
    """Return the instruction that each one's wait is for: itself, or the next that does work."""
    held = np.full(len(steps), NONE)
    keys, works = engine_keys(steps), ~steps.opcode.among([*WAITS, "NOP"]) & ~steps.is_transfer
    for key in np.unique(keys[: steps.instructions]):
        own = np.flatnonzero(keys == key)
        working = own[works[own]]
        later = np.searchsorted(steps.start[working], steps.time[own])
        held[own] = np.where(works[own], own, np.append(working, NONE)[later])
    return held


def _may_share_data(kernel: Kernel, source: Integers, held: Integers) -> Flags:
    """Tell where `held`, or its matmul, may touch what `source` or one just before wrote."""
    steps = kernel.steps
    static, is_write, low, high, nth = map(to_numpy, kernel.trace.rows(_RANGES).columns)
    own_static = steps.numbers("static_id")

    def ranges(step: Integers, write: int, number: int) -> tuple[Integers, Integers, Flags]:
        rows = np.flatnonzero((is_write == write) & (nth == number))
        row = at(rows, find(static[rows], at(own_static, step)))
        return at(low, row), at(high, row), (row != NONE) & (step != NONE)

    before = previous(np.where(is_control(steps), NONE, engine_keys(steps)))
    after = np.full(len(steps), NONE)
    after[before[before != NONE]] = np.flatnonzero(before != NONE)
    paired = np.where(steps.opcode.where(lambda name: "LDWEIGHTS" in name)[held], after[held], NONE)
    touched = [
        ranges(step, write, number)
        for step in (held, paired)
        for write, number in [(1, 0), *((0, number) for number in range(_MAX_READS))]
    ]
    shares = ~ranges(source, 1, 0)[2] | ~touched[1][2]  # What is not decoded may be anything.
    for _ in range(1 + _IMPLIED):
        first, last, is_known = ranges(source, 1, 0)
        for start, end, is_used in touched:
            shares |= is_known & is_used & (start <= last) & (first <= end)
        source = at(before, source)
    return shares
