"""The process that drives the device. Times are nanoseconds since the epoch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from explorer_db.synth.device import Chunk, Spans, Times
from explorer_db.synth.program import MODEL_NAME, tensors
from explorer_db.synth.workload import PS_PER_NS, Workload

INSTANCE_ID = "i-00000000000000000"
PROCESS_ID = 4242
MODEL_ID = 10001
CPUS = 4
HOST_MEMORY_BYTES = 128 << 30
PROFILER_BUFFER_BYTES = 64 << 20

_SECOND = 10**9
START_NS = 1_767_225_600 * _SECOND
_LOADED_NS = START_NS + 4_200_000_000
DEVICE_ZERO_NS = _LOADED_NS + 1_000_000
"""When the first execution begins, which is zero on the device's clock."""


@dataclass(frozen=True)
class Calls:
    """Spans of one name: calls into the runtime or, with a `core`, what the hardware reported."""

    name: str
    spans: Spans
    attributes: Mapping[str, int | str] = field(default_factory=dict)
    executions: Times | None = None
    core: int | None = None


@dataclass(frozen=True)
class Samples:
    """What is read once a second. `cpu_percent` has a column for each CPU."""

    times: Times
    cpu_percent: NDArray[np.float64]
    host_bytes: Times
    hbm_bytes: Mapping[str, Times]


def start_up() -> Calls:
    """Return the loading of the model."""
    spans = Spans(np.array([START_NS]), np.array([_LOADED_NS]))
    return Calls("nrt_load", spans, {"model_name": MODEL_NAME})


def calls(workload: Workload, chunk: Chunk, random: np.random.Generator) -> Iterator[Calls]:
    """Yield the work around some executions. It fits into the shortest gap between two."""
    numbers = chunk.first + np.arange(len(chunk.executions.start))
    start = DEVICE_ZERO_NS + chunk.executions.start // PS_PER_NS
    ends = DEVICE_ZERO_NS + chunk.instructions.end.max(axis=2) // PS_PER_NS
    end = ends.max(axis=1)
    inputs, outputs = workload.exchanged
    write, prepare, launch, notice, finish, read = (
        np.array([inputs.copy_ns, 14_000, 7_000, 6_000, 5_000, outputs.copy_ns])
        * random.uniform(0.8, 1, (len(start), 6))
    ).T.astype(np.int64)
    submitted, noticed = start - launch, end + notice
    execute = Spans(submitted - prepare - 500, noticed + finish + 500)

    model = {"model_name": MODEL_NAME}
    yield Calls("nrt_execute", execute, model, numbers)
    yield Calls("kbl_exec_pre", Spans(submitted - prepare, submitted), {}, numbers)
    yield Calls("kbl_exec_wait", Spans(submitted, noticed), {}, numbers)
    yield Calls("kbl_exec_post", Spans(noticed, noticed + finish), {}, numbers)
    for core in range(workload.cores):
        yield Calls("nc_exec_running", Spans(start, ends[:, core]), model, numbers, core)

    written, reading = execute.start - 2_000, execute.end + 2_000
    for outer, inner, tensor, spans in (
        ("nrt_tensor_write", "dmem_buf_copyin", inputs, Spans(written - write, written)),
        ("nrt_tensor_read", "dmem_buf_copyout", outputs, Spans(reading, reading + read)),
    ):
        yield Calls(outer, spans, {"size": tensor.size, "tensor_name": tensor.name})
        yield Calls(inner, Spans(spans.start + 800, spans.end - 400), {"size": tensor.size})


def samples(workload: Workload, end_ns: int) -> Samples:
    """Return the samples from the start to the first one after `end_ns`."""
    times = np.arange(START_NS, end_ns + _SECOND + 1, _SECOND)
    loaded = np.minimum((times - START_NS) / (_LOADED_NS - START_NS), 1)
    cpu_percent = workload.random("cpu").uniform(0, 6, (len(times), CPUS))
    cpu_percent[:, 0] += np.where(loaded < 1, 90, 55)
    weights, inputs, outputs = tensors(workload)
    return Samples(
        times,
        cpu_percent.round(2),
        host_bytes=((2 + loaded) * (1 << 30)).astype(np.int64),
        hbm_bytes={
            "weights": (loaded * weights.size).astype(np.int64),
            "tensors": np.where(loaded < 1, 0, inputs.size + outputs.size),
            "profiler_buffers": np.full(len(times), PROFILER_BUFFER_BYTES),
        },
    )
