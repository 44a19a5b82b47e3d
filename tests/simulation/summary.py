"""The summary of a simulated device trace.

It is worked out in numpy from the exact times, apart from the SQL that recomputes a summary from
rows, so that each can be checked against the other.
"""

from collections import Counter

import numpy as np

from explorer_db.synth.device import Chunk, Spans
from explorer_db.synth.program import (
    ENGINES,
    NONE,
    QUEUES,
    Program,
    multiply_adds,
    tensors,
    transfer_bytes,
)
from explorer_db.synth.workload import (
    ARRAY_SIDE,
    BASE_GHZ,
    CLOSING_BYTES,
    DMA_ENGINES,
    HBM_BYTES_PER_S,
    TENSOR_GHZ,
    Workload,
)

_CORE_FLOPS = 2 * ARRAY_SIDE**2 * TENSOR_GHZ * 1e9
BYTE_COLUMNS = ("hbm_read_bytes", "hbm_write_bytes", "sbuf_read_bytes", "sbuf_write_bytes")


def merged(*parts: Spans) -> Spans:
    """Return the union of spans, as spans that are sorted and apart."""
    starts = np.sort(np.concatenate([part.start.ravel() for part in parts]))
    ends = np.sort(np.concatenate([part.end.ravel() for part in parts]))
    apart = starts[1:] > ends[:-1]
    return Spans(starts[np.r_[True, apart]], ends[np.r_[apart, True]])


def working(program: Program, chunk: Chunk, engine: str) -> Spans:
    """Return an engine's instructions, but for those that only wait."""
    is_work = (program["engine"] == engine) & (program["opcode"] != "EVENT_SEMAPHORE")
    return chunk.instructions.where(is_work)


class Totals:
    """Adds up chunks. Executions never overlap, so their unions add up as well."""

    def __init__(self, workload: Workload, program: Program) -> None:
        self._workload, self._program = workload, program
        self._ps: Counter[str] = Counter()
        self.end_ps = 0
        self.throttled_ps = np.zeros(workload.cores, np.int64)

    def add(self, chunk: Chunk) -> None:
        """Count the next executions."""
        program = self._program
        work = {f"{name.lower()}_engine": working(program, chunk, name) for name in ENGINES}
        spans = {f"{name}_instruction_time": each for name, each in work.items()}
        spans |= {f"{name}_active_time": merged(each) for name, each in work.items()}
        packets = Spans(
            np.concatenate([chunk.packets.start, chunk.closings.start], axis=3),
            np.concatenate([chunk.packets.end, chunk.closings.end], axis=3),
        )
        queues = program["queue"][program["queue"] != NONE]
        for index, queue in enumerate(QUEUES):
            spans[f"{queue.type}_dma_active_time"] = merged(packets.where(queues == index))
        spans |= {
            "activate_instruction_time": chunk.instructions.where(program["opcode"] == "ACTIVATE"),
            "dma_packet_time": packets,
            "dma_transfer_time": chunk.transfers,
            "dma_active_time": merged(packets),
            "total_active_time": merged(packets, *work.values()),
        }
        self._ps.update({name: int(each.duration.sum()) for name, each in spans.items()})
        self.throttled_ps += chunk.throttled.duration.sum(axis=(0, 2))
        self.end_ps = int(chunk.executions.end[-1])

    def summary(self) -> dict[str, float]:
        """Return the row of `Summary`."""
        seconds = self.end_ps / 1e12
        times = {name: ps / 1e12 for name, ps in self._ps.items()}
        shares = {f"{name}_percent": times[name] / seconds for name in times if "active" in name}
        counts = self._counts()
        flops, moved = counts["hardware_flops"], counts["dma_transfer_total_bytes"]
        used = flops / (_CORE_FLOPS * self._workload.cores * seconds)
        weights, inputs, outputs = (tensor.size for tensor in tensors(self._workload))
        return {
            "total_time": seconds,
            "neuroncore_cycle_count": int(seconds * BASE_GHZ * 1e9),
            **times,
            **shares,
            **counts,
            "weight_size_bytes": weights,
            "inputs_and_weights_size_bytes": inputs + weights,
            "inputs_outputs_weights_size_bytes": inputs + outputs + weights,
            "dma_transfer_average_bytes": moved / counts["dma_transfer_count"],
            "hfu_estimated_percent": used,
            "mfu_estimated_percent": used,
            "mfu_inst_estimated_percent": used,
            "mbu_estimated_percent": moved / (HBM_BYTES_PER_S * seconds),
            "mm_arithmetic_intensity": flops / moved,
            # The vendor divides the peak of one physical core, even when there are two.
            "peak_flops_bandwidth_ratio": _CORE_FLOPS / HBM_BYTES_PER_S,
        }

    def _counts(self) -> dict[str, int]:
        """Return what follows from the program alone."""
        program = self._program
        moved = transfer_bytes(program)
        each = {name: program[name] for name in BYTE_COLUMNS}
        for engine in ENGINES:
            each[f"{engine.lower()}_engine_instruction_count"] = program["engine"] == engine
        for index, queue in enumerate(QUEUES):
            each[f"{queue.type}_dma_packet_count"] = (program["queue"] == index) * DMA_ENGINES * 2
            each[f"{queue.type}_dma_size"] = (program["queue"] == index) * (
                moved + DMA_ENGINES * CLOSING_BYTES
            )
        each |= {
            "matmul_instruction_count": program["opcode"] == "MATMUL",
            "activate_instruction_count": program["opcode"] == "ACTIVATE",
            "hardware_flops": 2 * multiply_adds(program),
            "dma_transfer_count": program["queue"] != NONE,
            "dma_transfer_total_bytes": moved,
        }
        runs = self._workload.executions * self._workload.cores
        return {name: int(values.sum()) * runs for name, values in each.items()}
