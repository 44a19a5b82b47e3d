"""The simulated host as the runtime's events."""

from collections import Counter
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from explorer_db.synth import host
from explorer_db.synth.program import tensors
from explorer_db.synth.session import DEVICE_CLOCK_PS, Model, Session
from explorer_db.synth.workload import PS_PER_NS

FIRST_SEQUENCE_ID = 7000
"""The runtime's number for the first request. Each execution has the next."""

_DEVICE_MINUS_HOST_NS = DEVICE_CLOCK_PS // PS_PER_NS - host.DEVICE_ZERO_NS
_STEP_NS = 50_000
_HBM_ADDRESS = 0x8004_0000_0000

_Attributes = Mapping[str, int | str]


class Event(NamedTuple):
    """A span with the attributes of each half or, without an end, an instant."""

    name: str
    start: int
    end: int | None
    on_start: _Attributes
    on_stop: _Attributes = MappingProxyType({})
    sequence_id: int | None = None


def events(session: Session) -> Iterator[Event]:
    """Yield the loading of each model, the matching of the clocks, then every execution."""
    models = list(session.models.values())
    loading = host.start_up().spans
    share = int(loading.duration[0]) // len(models)
    held: Counter[str] = Counter()
    for model in models:
        start = host.START_NS + model.number * share
        yield Event("nrt_load", start, start + share, {}, {"model_id": model.id})
        yield from _allocations(model, start + _STEP_NS, held)
    synced = int(loading.end[0]) + _STEP_NS
    clocks = {"exec_id": 0, "cpu_timestamp_ns": synced} | _on_device(synced)
    yield Event("timestamp_sync_point", synced + _STEP_NS, None, clocks)
    random = models[0].workload.random("host")
    for model, chunk in session.chunks():
        for calls in host.calls(model.workload, chunk, random):
            yield from _spans(model, calls)


def _on_device(host_ns: int) -> dict[str, int]:
    return {"nc_timestamp_ns": host_ns + _DEVICE_MINUS_HOST_NS}


def _allocations(model: Model, start: int, held: Counter[str]) -> Iterator[Event]:
    """Allocate what a model needs. `held` has the bytes of each kind so far."""
    needs = [
        ("weight" if each.type == "WEIGHT" else "tensor", each.size)
        for each in tensors(model.workload)
    ]
    if not held:
        needs.insert(0, ("profiler buffers", host.PROFILER_BUFFER_BYTES))
    for step, (usage, size) in enumerate(needs):
        address = hex(_HBM_ADDRESS + held.total())
        held[usage] += size
        begun = start + 2 * step * _STEP_NS
        place = {"hbm_idx": 0, "mla_idx": 0, "is_nc_hbm": 1, "is_aligned": 0}
        result = {
            "allocated_bytes": size,
            "return_code": 0,
            "total_bytes": held.total(),
            "usage_type_total_bytes": held[usage],
        }
        yield Event(
            "nrt_dma_mem_alloc",
            begun,
            begun + _STEP_NS,
            {**place, "usage_type": usage},
            {**result, "physical_address": address},
        )


def _spans(model: Model, calls: host.Calls) -> Iterator[Event]:
    """The hardware names an execution and no model, and nrt_execute the other way round."""
    starts, ends = calls.spans.start.tolist(), calls.spans.end.tolist()
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if calls.executions is None:
            yield Event(calls.name, start, end, {"size": calls.attributes["size"]})
            continue
        execution = {"exec_id": int(calls.executions[index])}
        if calls.core is not None:
            on_start = execution | {"device_core_idx": calls.core} | _on_device(start)
            yield Event(calls.name, start, end, on_start, _on_device(end))
        elif calls.name == "nrt_execute":
            number = FIRST_SEQUENCE_ID + execution["exec_id"]
            yield Event(calls.name, start, end, {"model_id": model.id}, sequence_id=number)
        else:
            yield Event(calls.name, start, end, {"model_id": model.id} | execution)
