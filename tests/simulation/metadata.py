"""The small tables that describe a simulated device trace as a whole."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from explorer_db.readers.base import Batch
from explorer_db.synth import workload as hardware
from explorer_db.synth.device import THROTTLE_K, THROTTLE_N
from explorer_db.synth.program import (
    ENGINES,
    INSTRUCTION_BYTES,
    MODEL_NAME,
    QUEUES,
    Program,
    tensors,
    transfer_bytes,
)
from explorer_db.synth.workload import NTFF_VERSION, PS_PER_NS, Workload
from tests.simulation.summary import BYTE_COLUMNS, Totals


def describe(workload: Workload, program: Program, totals: Totals) -> Iterator[Batch]:
    """Yield the summary, the metadata and the reference tables."""
    summary, end_ns = totals.summary(), totals.end_ps // PS_PER_NS
    counts = [f"{engine.lower()}_engine_instruction_count" for engine in ENGINES]
    cores = range(workload.cores)
    tables: dict[str, list[dict[str, Any]]] = {
        "Summary": [summary],
        "Metadata": [_metadata(workload, end_ns)],
        "NeffHeader": [_header(workload)],
        "TensorInfo": list(_tensors(workload, program)),
        "Warning": [{"category": "Synthetic", "message": "Simulated, not measured on hardware."}],
        "FrameworkNode": [
            {"node_name": "/kernel", "start_ts": 0, "end_ts": end_ns}
            | {name: summary[name] for name in (*counts, *BYTE_COLUMNS)}
        ],
        "ThrottleSummary": list(_throttling(totals)),
        "DmaQueuesInfo": [
            {"name": queue.name, "type": queue.type, "pcore_idx": core, "idx": index}
            for core in cores
            for index, queue in enumerate(QUEUES)
        ],
        "HbmUsageSummaryByType": [
            {
                "neuron_device_idx": 0,
                "neuroncore_idx": core,
                "usage_type": f"{engine} Instructions",
                "usage_bytes": int((program["engine"] == engine).sum()) * INSTRUCTION_BYTES,
            }
            for core in cores
            for engine in ENGINES
        ],
    }
    for table, rows in tables.items():
        yield Batch(table, pa.Table.from_pylist(rows))


def _metadata(workload: Workload, end_ns: int) -> dict[str, Any]:
    return {
        "is_simulation": True,
        "profile_name": "synthetic",
        "instance_type": hardware.INSTANCE_TYPE,
        "ntff_version": NTFF_VERSION,
        "num_physical_cores": workload.cores,
        "vnc_enabled": workload.cores > 1,
        "neuroncore_idx": 0,
        "neuron_device_idx": 0,
        "first_hw_timestamp": 0,
        "last_hw_timestamp": end_ns,
        "ticks_per_nanosec": PS_PER_NS,
        "dma_ddr_bandwidth": hardware.DMA_BYTES_PER_S,
        "hbm_ddr_bandwidth": hardware.HBM_BYTES_PER_S,
        "tensor_engine_num_rows": hardware.ARRAY_SIDE,
        "tensor_engine_num_cols": hardware.ARRAY_SIDE,
        "tensor_engine_clock_freq": hardware.TENSOR_GHZ,
        "neuroncore_clock_freq": hardware.BASE_GHZ,
    }


def _throttling(totals: Totals) -> Iterator[dict[str, Any]]:
    """Yield, for each core, a row for its one cause of throttling and a row for all causes."""
    for core, throttled_ps in enumerate(totals.throttled_ps.tolist()):
        yield {
            "nc_idx": core,
            "throttle_type": "activity_1",
            "throttle_active_time_ns": None,
            "throttle_active_time_percent": throttled_ps / totals.end_ps,
            "avg_util_limit_percent": THROTTLE_K / THROTTLE_N,
        }
        yield {"nc_idx": core, "throttle_active_time_ns": throttled_ps // PS_PER_NS}


def _header(workload: Workload) -> dict[str, Any]:
    return {
        "network_name": MODEL_NAME,
        "uuid": workload.uuid.hex(),
        "major_version": 2,
        "minor_version": 0,
        "logical_neuroncore_count": 1,
        "pcore_count_per_lnc": workload.cores,
    }


def _tensors(workload: Workload, program: Program) -> Iterator[dict[str, Any]]:
    """Yield each tensor, with what one execution loads of it."""
    for index, tensor in enumerate(tensors(workload)):
        loads = program[(program["tensor"] == index) & (program["hbm_read_bytes"] > 0)]
        loaded = int(transfer_bytes(loads).sum()) * workload.cores
        yield {
            "variable_name": tensor.name,
            "type": tensor.type,
            "format": "NC",
            "shape": f"[{tensor.rows} {tensor.columns}]",
            "size": tensor.size,
            "load_to_sbuf_dma_count": len(loads) * workload.cores or None,
            "load_to_sbuf_total_size_bytes": loaded or None,
            "load_to_sbuf_repeat_factor": loaded / tensor.size or None,
        }
