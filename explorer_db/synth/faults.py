"""A well-tuned kernel, and the faults that can be planted in it, one at a time."""

import hashlib
from dataclasses import dataclass
from enum import Enum

from explorer_db.synth.workload import ARRAY_SIDE, TILE_N, SbufLayout, Tensor, Workload

_WHOLE_EXECUTION_PS = 10**12
_FULL_SBUF = SbufLayout(weights=0x2000, inputs=0, results=0x1000, weights_step=830)
"""The weights of many layers stay in SBUF, interleaved, and leave room for one tile."""
_SCALE_COLUMNS = 64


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
    FP32 = "The matmuls run in fp32, though the inputs are bfloat16."
    COPIED = "The Scalar engine copies each result to another buffer and back, to no purpose."
    TINY_ACTIVATIONS = "The activation takes 16 columns at a time."
    ADDRESSES = "The inputs are loaded in pieces, whose addresses GpSimd looks up one by one."
    DESCRIPTORS = "The inputs are gathered by row, and GpSimd makes a descriptor for each."
    BROADCAST = "A row of scales reaches the other partitions by way of HBM."
    TWO_TABLES = "Neighbouring blocks have activation functions from different tables."
    THIN_WEIGHTS = "The weights are loaded in strips of 64 bytes a partition."
    FULL_SBUF = "Other weights fill SBUF, so a tile is not loaded until the last is multiplied."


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
        scales = Tensor("scales", "SCRATCH", self.cores, _SCALE_COLUMNS, _SCALE_COLUMNS)
        return (
            shared_out("weights", "WEIGHT", 1, self.steps**2 * ARRAY_SIDE),
            *(shared_out(*each, self.tiles, self.steps * TILE_N) for each in streamed.items()),
            *([scales] if self.fault is Fault.BROADCAST else []),
        )

    @property
    def exchanged(self) -> tuple[Tensor, ...]:
        """The arguments stay on the device. The host sends and fetches only a row of tokens."""
        return Tensor("tokens", "IN", 1, TILE_N), Tensor("next_tokens", "OUT", 1, TILE_N)

    @property
    def sbuf(self) -> SbufLayout:
        """What the kernel keeps in SBUF."""
        return _FULL_SBUF if self.fault is Fault.FULL_SBUF else super().sbuf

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
