"""What is simulated: the size of the job, and the hardware that it runs on."""

import hashlib
from dataclasses import dataclass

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

    def random(self, purpose: str) -> np.random.Generator:
        """Return the generator for one purpose, so that no draw disturbs those of another."""
        return np.random.default_rng([self.seed, *purpose.encode()])
