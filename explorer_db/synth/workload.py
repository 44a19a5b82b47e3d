"""What is simulated: the size of the job, and the hardware that it runs on."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer_db.errors import UsageError

PS_PER_NS = 1000

INSTANCE_TYPE = "trn2.48xlarge"
ARCH = 2
"""What raw files call Trainium2."""

# One physical core of a Trainium2 chip.
ARRAY_SIDE = 128
TENSOR_GHZ = 2.4
VECTOR_GHZ = 0.96
NTFF_VERSION = 6
BASE_GHZ = 1.2
DMA_ENGINES = 16
CLOSING_BYTES = 4
"""Each DMA engine ends its share of a transfer with a write to a semaphore, of this size."""
DMA_ENGINE_BYTES_PER_S = 23e9
DMA_BYTES_PER_S = 435e9
HBM_BYTES_PER_S = 716e9
HBM_CAPACITY_BYTES = 24 << 30
HOST_LINK_BYTES_PER_S = 20e9
SBUF_PARTITION_BYTES = 224 << 10

TILE_K, TILE_M, TILE_N = ARRAY_SIDE, ARRAY_SIDE, 512
ELEMENT_BYTES = 2
"""Every tensor is bfloat16."""


class Tensor(NamedTuple):
    """A tensor in HBM. The second core's share begins `core_step` elements after the first's."""

    name: str
    type: str
    rows: int
    columns: int
    core_step: int = 0

    @property
    def size(self) -> int:
        """The size in bytes."""
        return self.rows * self.columns * ELEMENT_BYTES

    @property
    def copy_ns(self) -> int:
        """The longest that a copy between the host and the device takes."""
        return 5_000 + round(self.size / HOST_LINK_BYTES_PER_S * 1e9)


class SbufLayout(NamedTuple):
    """Where the buffers begin in each partition. A block's weights are `weights_step` apart."""

    weights: int = 0x4000
    inputs: int = 0x8000
    results: int = 0x10000
    weights_step: int = 1


@dataclass(frozen=True)
class Workload:
    """A process that runs `silu(weights.T @ inputs)` again and again on one logical core.

    Each of the physical `cores` makes `tiles` output tiles, of `steps` matmuls each. Memory grows
    with the kernel but not with `executions`, so that is the one to raise for a large capture.
    A run with fewer executions is the beginning of a run with more.
    """

    executions: int = 1
    cores: int = 2
    tiles: int = 16
    steps: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        if self.cores not in (1, 2):
            raise UsageError(f"A logical core has 1 or 2 physical cores, not {self.cores}.")
        if min(self.executions, self.tiles, self.steps) < 1 or self.seed < 0:
            raise UsageError("executions, tiles and steps must be positive, and seed not negative.")

    @property
    def uuid(self) -> bytes:
        """What identifies the compiled kernel. Runs of any length and seed share it."""
        kernel = f"{self.cores} {self.tiles} {self.steps}"
        return hashlib.blake2b(kernel.encode(), digest_size=16).digest()

    @property
    def variables(self) -> tuple[Tensor, ...]:
        """The arguments, then any scratch space. All tiles share the inputs, and load them anew."""
        depth, share = self.steps * TILE_K, self.tiles * TILE_M
        return (
            Tensor("weights", "WEIGHT", depth, self.cores * share, share),
            Tensor("inputs", "IN", depth, TILE_N),
            Tensor("outputs", "OUT", self.cores * share, TILE_N, share * TILE_N),
        )

    @property
    def exchanged(self) -> tuple[Tensor, ...]:
        """What the host writes before each execution, and what it reads afterwards."""
        return self.variables[1:]

    @property
    def sbuf(self) -> SbufLayout:
        """What the kernel keeps in SBUF."""
        return SbufLayout()

    @property
    def working_cores(self) -> int:
        """How many cores have a part in the kernel."""
        return self.cores

    @property
    def throttle_ps(self) -> int:
        """How long the Tensor engine is throttled from its first matmul on."""
        return 3_000_000

    @property
    def is_nki(self) -> bool:
        """Whether the kernel is written in NKI, and not made by the compiler from a graph."""
        return True

    def random(self, purpose: str) -> np.random.Generator:
        """Return the generator for one purpose, so that no draw disturbs those of another."""
        return np.random.default_rng([self.seed, *purpose.encode()])
