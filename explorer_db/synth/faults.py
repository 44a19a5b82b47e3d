"""A well-tuned kernel, and the faults that can be planted in it, one at a time."""

import hashlib
from dataclasses import dataclass
from enum import Enum

from explorer_db.synth.workload import ARRAY_SIDE, TILE_N, Tensor, Workload

_WHOLE_EXECUTION_PS = 10**12


class Fault(Enum):
    """What is wrong with a kernel, or with how it is run."""

    COLD_START = "Every engine waits a millisecond before it begins, as in a first execution."
    SPILLED = "The activation is a second pass, so all results go through scratch space."
    RELOADED = "A tile of the inputs is loaded anew for each block of the weights."
    SMALL_LOADS = "The inputs are loaded 512 bytes a partition at a time."
    STRIDED_LOADS = "The loads are large, but gather runs of 512 bytes."
    SINGLE_BUFFER = "A tile is not loaded until the one before it is stored."
    TRANSPOSED = "The inputs have the wrong layout, which the Tensor engine mends."
    SMALL_TILES = "Each matmul fills half the rows of the array."
    THROTTLED = "The Tensor engine is held to half its rate throughout."
    ONE_CORE = "The first core does the work of both."
    BARRIERS = "Every few tiles, the kernel waits for something outside the device."
    ONE_BANK = "With one buffer for results, Tensor, Vector and Scalar take turns."
    NO_NKI = "The compiler made the code from a graph."
    SLOW_ACTIVATION = "The activation takes many passes over each result."


@dataclass(frozen=True)
class Tuned(Workload):
    """A linear layer and its activation, limited by the Tensor engine unless there is a `fault`.

    Each core keeps weights of its own in SBUF, `steps` by `steps` blocks, and streams `tiles` tiles
    of inputs past them. In HBM, a row of a tensor is what one partition holds of a tile.
    """

    tiles: int = 48
    fault: Fault | None = None

    @property
    def uuid(self) -> bytes:
        """What identifies the compiled kernel."""
        return hashlib.blake2b(super().uuid + str(self.fault).encode(), digest_size=16).digest()

    @property
    def variables(self) -> tuple[Tensor, ...]:
        """The arguments, then any scratch space."""

        def shared_out(name: str, type_: str, tiles: int, columns: int) -> Tensor:
            rows = tiles * ARRAY_SIDE
            return Tensor(name, type_, self.cores * rows, columns, rows * columns)

        streamed = {"inputs": "IN", "outputs": "OUT"}
        if self.fault is Fault.SPILLED:
            streamed["hidden"] = "SCRATCH"
        return (
            shared_out("weights", "WEIGHT", 1, self.steps**2 * ARRAY_SIDE),
            *(shared_out(*each, self.tiles, self.steps * TILE_N) for each in streamed.items()),
        )

    @property
    def exchanged(self) -> tuple[Tensor, ...]:
        """The arguments stay on the device. The host sends and fetches only a row of tokens."""
        return Tensor("tokens", "IN", 1, TILE_N), Tensor("next_tokens", "OUT", 1, TILE_N)

    @property
    def working_cores(self) -> int:
        """How many cores have a part in the kernel."""
        return 1 if self.fault is Fault.ONE_CORE else self.cores

    @property
    def throttle_ps(self) -> int:
        """How long the Tensor engine is throttled from its first matmul on. It starts warm."""
        return _WHOLE_EXECUTION_PS if self.fault is Fault.THROTTLED else 0

    @property
    def is_nki(self) -> bool:
        """Whether the kernel is written in NKI."""
        return self.fault is not Fault.NO_NKI
