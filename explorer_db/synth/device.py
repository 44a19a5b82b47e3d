"""Runs a program on the simulated device. Times are picoseconds since the first execution began.

Python steps through the program, and numpy through the executions, a chunk of them at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from explorer_db.synth.program import ENGINES, NONE, SEMAPHORES, Program, transfer_bytes
from explorer_db.synth.workload import DMA_ENGINE_BYTES_PER_S, DMA_ENGINES, PS_PER_NS, Workload

Times = NDArray[np.int64]

THROTTLE_K, THROTTLE_N = 4, 8
"""After idling, the Tensor engine runs at k/n of its rate for a while."""

_CHUNK_EVENTS = 100_000
_JITTER = 0.08
_SEMAPHORE_DELAY_PS = 30_000
_DESCRIPTOR_DELAY_PS = 600_000
_CLOSING_PS = 5_000
_HOST_GAP_PS = (40_000_000, 60_000_000)
"""The time between executions, apart from copying their tensors."""


@dataclass(frozen=True)
class Spans:
    """Starts and ends, of one shape."""

    start: Times
    end: Times

    @property
    def duration(self) -> Times:
        """The length of each span."""
        return self.end - self.start

    def where(self, chosen: NDArray[np.bool_]) -> "Spans":
        """Keep some instructions or transfers, which is the third axis."""
        return Spans(self.start[:, :, chosen], self.end[:, :, chosen])


@dataclass(frozen=True)
class Chunk:
    """Consecutive executions. The axes are execution, core, instruction or transfer, DMA engine.

    `waited` is how long an instruction was held up before its start; an EVENT_SEMAPHORE spends
    that time inside its own span instead. `signalled` is when its result is there for others.
    """

    first: int
    executions: Spans
    instructions: Spans
    waited: Times
    signalled: Times
    packets: Spans
    throttled: Spans

    @property
    def closings(self) -> Spans:
        """The write to a semaphore that follows each packet."""
        return Spans(self.packets.end, self.packets.end + _CLOSING_PS)

    @property
    def transfers(self) -> Spans:
        """Each transfer, from its first packet to its last."""
        return Spans(self.packets.start.min(axis=3), self.closings.end.max(axis=3))

    def set_up_only(self, program: Program) -> "Chunk":
        """Keep what a core with no part in the kernel does: it sets up, and waits for the end."""
        kept = program["line"] == NONE
        return replace(
            self,
            instructions=self.instructions.where(kept),
            waited=self.waited[:, :, kept],
            signalled=self.signalled[:, :, kept],
            packets=self.packets.where(np.zeros(self.packets.start.shape[2], bool)),
            throttled=self.throttled.where(np.array([False])),
        )


def execute(workload: Workload, program: Program, clock: int = 0) -> Iterator[Chunk]:
    """Yield all the executions from `clock` on, with the host's turnaround between them."""
    transfers = int((program["queue"] != NONE).sum())
    events = len(program) + transfers * DMA_ENGINES
    size = max(1, _CHUNK_EVENTS // (events * workload.cores))
    jitter, gaps = workload.random("jitter"), workload.random("gaps")
    inputs, outputs = workload.exchanged
    copies = (inputs.copy_ns + outputs.copy_ns) * PS_PER_NS
    for first in range(0, workload.executions, size):
        count = min(size, workload.executions - first)
        slowdown = 1 + _JITTER * jitter.random((count, workload.cores, events))
        run = _Run(program, slowdown, workload.throttle_ps)
        lengths = run.instructions.end.max(axis=(1, 2))
        periods = lengths + copies + gaps.uniform(*_HOST_GAP_PS, count).astype(np.int64)
        starts = clock + np.cumsum(periods) - periods
        clock += int(periods.sum())
        yield run.placed(first, Spans(starts, starts + lengths))


def semaphore_changes(program: Program, chunk: Chunk) -> Iterator[tuple[Times, Times, Times]]:
    """Yield times, numbers and new values: the rises, then the resets that end an execution."""
    signals = program["semaphore"] != NONE
    rises = program[signals]
    yield chunk.signalled[:, :, signals], rises["semaphore"], rises["semaphore_value"]
    numbers = np.array(list(SEMAPHORES))
    yield chunk.instructions.end.max(axis=2, keepdims=True), numbers, np.zeros_like(numbers)


class _Run:
    """The schedule of executions that each start at zero, given a slowdown for every event."""

    def __init__(self, program: Program, slowdown: NDArray[np.float64], throttle_ps: int) -> None:
        self._throttle_ps = throttle_ps
        lanes, count = slowdown.shape[:2], len(program)
        is_transfer = program["queue"] != NONE
        self._costs = (program["cost_ps"] * slowdown[:, :, :count]).astype(np.int64)
        seconds = transfer_bytes(program) / DMA_ENGINES / DMA_ENGINE_BYTES_PER_S
        packet_ps = np.maximum(seconds * 1e12, program["packet_ps"])[is_transfer]
        packet_slowdown = slowdown[:, :, count:].reshape(*lanes, -1, DMA_ENGINES)
        self._packet_costs = (packet_ps[:, None] * packet_slowdown).astype(np.int64)
        self._free = {engine: np.zeros(lanes, np.int64) for engine in ENGINES}
        self._dma_free = np.zeros((*lanes, DMA_ENGINES), np.int64)
        self._transfers = 0
        self._woken: Times | None = None
        self.instructions = Spans(np.empty_like(self._costs), np.empty_like(self._costs))
        self._waited, self._signalled = np.empty_like(self._costs), np.empty_like(self._costs)
        self._packet_starts = np.empty_like(self._packet_costs)
        fields = program[["engine", "opcode", "after"]].tolist()
        for index, (engine, opcode, after) in enumerate(fields):
            end = self._issue(index, engine, opcode, after)
            self._signalled[:, :, index] = self._move(end) if is_transfer[index] else end

    def _issue(self, index: int, engine: str, opcode: str, after: int) -> Times:
        """Run an instruction once its engine is free and its semaphore is up; return its end."""
        free = start = self._free[engine]
        if after != NONE:
            start = np.maximum(free, self._signalled[:, :, after] + _SEMAPHORE_DELAY_PS)
        cost = self._costs[:, :, index]
        if opcode == "MATMUL":
            if self._woken is None:
                self._woken = start
            is_slow = start < self._woken + self._throttle_ps
            cost = np.where(is_slow, cost * THROTTLE_N // THROTTLE_K, cost)
        end: Times = start + cost
        self._free[engine] = end
        if opcode == "EVENT_SEMAPHORE":
            start = free
        self.instructions.start[:, :, index] = start
        self.instructions.end[:, :, index] = end
        self._waited[:, :, index] = start - free
        return end

    def _move(self, triggered: Times) -> Times:
        """Give each DMA engine its packet of the next transfer; return when the last one ends."""
        starts = np.maximum(self._dma_free, triggered[:, :, None] + _DESCRIPTOR_DELAY_PS)
        self._packet_starts[:, :, self._transfers] = starts
        self._dma_free = starts + self._packet_costs[:, :, self._transfers] + _CLOSING_PS
        self._transfers += 1
        done: Times = self._dma_free.max(axis=2)
        return done

    def placed(self, first: int, executions: Spans) -> Chunk:
        """Move each execution to its place on the device's clock."""
        assert self._woken is not None
        shift = executions.start[:, None, None]
        packets = self._packet_starts + shift[..., None]
        woken = self._woken[:, :, None] + shift
        return Chunk(
            first,
            executions,
            instructions=Spans(self.instructions.start + shift, self.instructions.end + shift),
            waited=self._waited,
            signalled=self._signalled + shift,
            packets=Spans(packets, packets + self._packet_costs),
            throttled=Spans(
                woken, np.minimum(woken + self._throttle_ps, executions.end[:, None, None])
            ),
        )
