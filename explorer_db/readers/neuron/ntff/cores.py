"""The models of a trace, and the physical cores that they ran on."""

from collections.abc import Sequence
from dataclasses import dataclass

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Clock, Clocks, Core, Node, Root, Stream
from explorer_db.errors import InputError

INSTRUCTIONS, SEMAPHORES, ERRORS, _, DMA, THROTTLING = range(6)
"""The kinds of stream."""
COLLECTIVE_BLOCK = 2
MAX_CORES = 64


@dataclass(frozen=True)
class Chip:
    """The constants that the vendor's tools use."""

    core_version: str
    base_ghz: float
    tensor_ghz: float
    hbm_bytes_per_s: float
    dma_bytes_per_s: float
    array_side: int = 128
    dma_engines: int = 16


CHIPS = {
    1: Chip("v2", 1.4, 2.8, 410e9, 435e9),
    2: Chip("v3", 1.2, 2.4, 716e9, 435e9),
    3: Chip("v4", 1.2, 2.4, 1178e9, 614e9),
}
CHECKED_CHIPS = (1, 2)


@dataclass(frozen=True)
class PhysicalCore:
    """A core, its part of each model by the model's index, and what it recorded."""

    pcore_idx: int
    parts: dict[int, Core]
    all_streams: Sequence[Stream]

    @property
    def first_part(self) -> Core:
        """The part that speaks for what models share, such as the clocks."""
        return next(iter(self.parts.values()))

    @property
    def clocks(self) -> Clocks:
        """The core's clocks."""
        return self.first_part.clocks

    @property
    def engine_clocks(self) -> list[Clock]:
        """The clocks in the order of the engines' numbers."""
        clocks = self.clocks
        return [clocks.tensor, clocks.scalar, clocks.gpsimd, clocks.vector, clocks.sync]

    def streams(self, kind: int) -> list[Stream]:
        """Return the streams of one kind, without those of the collective cores."""
        return [s for s in self.all_streams if s.kind == kind and s.block != COLLECTIVE_BLOCK]


def models(root: Root) -> list[Node]:
    """Return the nodes that ran on the device."""
    return [node for node in root.nodes if node.device.cores]


def physical_cores(root: Root, shown: str) -> list[PhysicalCore]:
    """Gather the models' parts by core. Up to version 5 a core lists its own streams."""
    parts: dict[tuple[int, int], dict[int, Core]] = {}
    for index, model in enumerate(models(root)):
        for core in model.device.cores:
            if parts.setdefault((core.device_idx, core.nc_idx), {}).setdefault(index, core) != core:
                raise InputError(f"{shown} is damaged: a model lists core {core.nc_idx} twice.")
    if not 0 < len(parts) <= MAX_CORES:
        raise InputError(f"{shown} lists {len(parts)} cores with a program, so it has no trace.")
    return [
        PhysicalCore(
            pcore_idx,
            parts[place],
            [stream for stream in root.streams if stream.nc_idx == place[1]]
            + [stream for core in parts[place].values() for stream in core.streams],
        )
        for pcore_idx, place in enumerate(sorted(parts))
    ]


def has_collectives(root: Root) -> bool:
    """Tell whether anything in the trace describes or records a collective operation."""
    cores = [core for node in root.nodes for core in node.device.cores]
    streams = [*root.streams, *(stream for core in cores for stream in core.streams)]
    return (
        any(node.HasField("collective") for node in root.nodes)
        or any(stream.size and stream.block == COLLECTIVE_BLOCK for stream in streams)
        or any(core.collectives or core.collective_operations for core in cores)
        or any(core.collective_channels or core.collective_programs for core in cores)
    )
