"""A data-parallel training job, healthy or with one planted fault. Times are in nanoseconds."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np

from explorer_db.errors import UsageError
from explorer_db.synth.host import CPUS, START_NS

MS = 1_000_000
SECOND = 1000 * MS
MIB = 1 << 20

COMPUTE_NS = 200 * MS
TRANSFER_NS = 10 * MS
DELAY_NS = 150 * MS
"""What a fault adds to each step that it touches."""
GRADIENT_BYTES = 64 * MIB
LEAK_BYTES_PER_S = 256 * MIB
SLOW_RANK = 1
BUSY_CPU = 2

Span = tuple[int, int]


class JobFault(Enum):
    """What is wrong with a job, or with its capture."""

    STRAGGLER = "One rank alone logs metrics in every step."
    CONGESTION = "The all-reduce of one step is slow on every rank."
    NO_OVERLAP = "The all-reduce is slow, and begins only when the compute has ended."
    READ_BACK = "Every step copies a large tensor to the host."
    SLOW_LOADER = "Every rank waits for each batch."
    BUSY_CPU = "Every step tokenises on one thread, which saturates a CPU."
    LEAK = "Host memory grows without end."
    NUMERICAL_ERRORS = "Some executions give NaNs."
    IDLE_CORE = "One more core is reserved than is used."
    CUT_OFF = "The first rank is killed while it writes its framework trace."


@dataclass(frozen=True)
class Step:
    """One step of one rank. `host` is its own code, between the loading and the execution."""

    number: int
    whole: Span
    loading: Span
    host: Span
    execution: Span
    compute: Span
    all_reduce: Span
    read_back: Span


@dataclass(frozen=True)
class Job:
    """A process for each rank, on a host of its own. An all-reduce ends on all ranks at once."""

    fault: JobFault | None = None
    ranks: int = 4
    steps: int = 24
    seed: int = 0

    def __post_init__(self) -> None:
        if self.ranks < 2 or self.steps < 1 or self.seed < 0:
            raise UsageError("A job needs two or more ranks, a step, and a seed of 0 or more.")

    @property
    def host_work(self) -> str:
        """The name of the code that runs before each execution."""
        return "tokenise" if self.fault is JobFault.BUSY_CPU else "log_metrics"

    @property
    def read_bytes(self) -> int:
        """What each step copies to the host."""
        return 1024 * MIB if self.fault is JobFault.READ_BACK else 4

    def timeline(self) -> list[list[Step]]:
        """Return the steps of each rank."""
        return [list(own) for own in zip(*self._steps(), strict=True)]

    def cpu_percent(self, second: int) -> list[float]:
        """Return each CPU's load in one second of the run."""
        loads = np.random.default_rng([self.seed, second]).uniform(5, 40, CPUS).round(1)
        if self.fault is JobFault.BUSY_CPU:
            loads[BUSY_CPU] = 100
        return [float(load) for load in loads]

    def host_bytes(self, second: int) -> int:
        """Return the host memory in use, which rises and falls even when nothing leaks."""
        leaked = LEAK_BYTES_PER_S * second if self.fault is JobFault.LEAK else 0
        return 4096 * MIB + second % 2 * 32 * MIB + leaked

    def _delay(self, *faults: JobFault) -> int:
        return DELAY_NS if self.fault in faults else 0

    def _steps(self) -> Iterator[list[Step]]:
        random, start = np.random.default_rng(self.seed), START_NS
        hidden = 0 if self.fault is JobFault.NO_OVERLAP else TRANSFER_NS
        for number in range(self.steps):
            loaded = random.integers(2 * MS, 3 * MS, self.ranks) + start
            loaded += self._delay(JobFault.SLOW_LOADER)
            ready = loaded + MS + self._delay(JobFault.BUSY_CPU)
            ready[SLOW_RANK] += self._delay(JobFault.STRAGGLER)
            reduced = int(ready.max()) + COMPUTE_NS - hidden + TRANSFER_NS
            reduced += self._delay(JobFault.NO_OVERLAP)
            if number == self.steps // 2:
                reduced += self._delay(JobFault.CONGESTION)
            end = reduced + MS + self._delay(JobFault.READ_BACK)
            yield [
                Step(
                    number,
                    whole=(start, end),
                    loading=(start, has_data),
                    host=(has_data, begun),
                    execution=(begun, reduced),
                    compute=(begun, begun + COMPUTE_NS),
                    all_reduce=(begun + COMPUTE_NS - hidden, reduced),
                    read_back=(reduced, end),
                )
                for has_data, begun in zip(loaded.tolist(), ready.tolist(), strict=True)
            ]
            start = end
