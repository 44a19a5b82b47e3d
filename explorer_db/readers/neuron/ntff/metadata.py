"""The tables that come from a trace's metadata alone."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Root, Version
from explorer_db.common.usage_types import USAGE_TYPES
from explorer_db.readers.neuron.neff.model import Neff
from explorer_db.readers.neuron.ntff.container import Container
from explorer_db.readers.neuron.ntff.cores import CHIPS, PhysicalCore, models
from explorer_db.readers.neuron.ntff.queues import KIND_NAMES, display_name
from explorer_db.readers.neuron.ntff.rollups import Row

SYNTHETIC_INSTANCE = "i-00000000000000000"

_NO_ULTRASERVER = 2**32 - 1
_NUMBERED = dict(enumerate(list(USAGE_TYPES.values())[:18]))


def metadata(
    container: Container, cores: Sequence[PhysicalCore], neffs: Mapping[int, Neff], zero: int
) -> Row:
    """Return the row of Metadata. `device_zero_ps` is time zero on the device's own clock."""
    root, first = container.root, cores[0].first_part
    versions = sorted({neff.compiler_version for neff in neffs.values() if neff.compiler_version})
    nki_versions = sorted({neff.nki_version for neff in neffs.values() if neff.nki_version})
    row: Row = {
        "ntff_version": container.version,
        "num_physical_cores": len(cores),
        "vnc_enabled": len(cores) > 1,
        "first_hw_timestamp": 0,
        "ticks_per_nanosec": 1000,
        "instance_type": root.instance_type,
        "runtime_version": _version(root.runtime_version),
        "driver_version": _version(root.driver_version),
        "collectives_version": _version(root.collectives_version),
        "compiler_version": ", ".join(versions),
        "nki_version": ", ".join(nki_versions),
        "neuroncore_idx": first.nc_idx,
        "neuron_device_idx": first.device_idx,
        "profile_name": root.name.decode(errors="replace"),
        "is_simulation": root.instance_id == SYNTHETIC_INSTANCE,
        "device_zero_ps": zero,
        "start_time_s": root.start_time_s or None,
    }
    if root.HasField("ultraserver") and root.ultraserver.instance_index != _NO_ULTRASERVER:
        row["ultraserver_id"] = root.ultraserver.id
        row["ultraserver_size"] = root.ultraserver.size
        row["ultraserver_instance_index"] = root.ultraserver.instance_index
    chip = CHIPS[root.arch]
    return row | {
        "neuroncore_version": chip.core_version,
        "neuroncore_clock_freq": chip.base_ghz,
        "tensor_engine_clock_freq": chip.tensor_ghz,
        "tensor_engine_num_rows": chip.array_side,
        "tensor_engine_num_cols": chip.array_side,
        "hbm_ddr_bandwidth": chip.hbm_bytes_per_s,
        "dma_ddr_bandwidth": chip.dma_bytes_per_s,
        "num_dma_engines_per_neuroncore": chip.dma_engines,
    }


def model_names(root: Root, files: Mapping[int, str]) -> list[str]:
    """Name each model after its NEFF, else as the trace does, else by its UUID."""
    nodes = models(root)
    own = PurePosixPath(root.name.decode(errors="replace")).name if len(nodes) == 1 else ""
    return [files.get(index) or own or node.uuid.hex() for index, node in enumerate(nodes)]


def queues(cores: Sequence[PhysicalCore]) -> list[Row]:
    """Return the rows of DmaQueuesInfo: like the vendor, one a queue, with its last DMA engine."""
    rows = {
        (core.pcore_idx, queue.idx, queue.name): {
            "name": display_name(queue.name),
            "type": KIND_NAMES.get(queue.kind, "unknown"),
            "pcore_idx": core.pcore_idx,
            "idx": queue.idx,
            "engine_idx": queue.engine_idx,
            "axi_port": queue.axi_port,
            "dram_channel": queue.dram_channel,
        }
        for core in cores
        for part in core.parts.values()
        for queue in part.queues
    }
    return list(rows.values())


def memory(cores: Sequence[PhysicalCore]) -> list[Row]:
    """Return the rows of HbmUsageSummaryByType, as they were when the last model was described."""
    rows = []
    for core in cores:
        part = list(core.parts.values())[-1]
        amounts = [
            (
                USAGE_TYPES.get(entry.category, entry.category)
                or _NUMBERED.get(entry.category_number, f"Category {entry.category_number}"),
                entry.bytes,
            )
            for entry in part.memory
        ]
        amounts += [("Total", sum(size for _, size in amounts))] if amounts else []
        place = {"neuron_device_idx": part.device_idx, "neuroncore_idx": part.nc_idx}
        rows += [place | {"usage_type": name, "usage_bytes": size} for name, size in amounts]
    return rows


def _version(version: Version) -> str | None:
    numbers = (version.major, version.minor, version.patch)
    return f"{'.'.join(map(str, numbers))} ({version.commit[:5]})" if any(numbers) else None
