"""Writes what PyTorch's profiler would have seen of a session: a step for each execution."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from explorer_db.synth import host
from explorer_db.synth.raw.events import FIRST_SEQUENCE_ID
from explorer_db.synth.session import Session

OPERATORS = ("aten::mm", "aten::addmm", "aten::bmm")
"""The operator that runs each model, in turn."""

_THREAD = {"pid": host.PROCESS_ID, "tid": host.PROCESS_ID}
_STREAM = {"pid": 0, "tid": 1}
_MARGIN_NS = 200

_Record = dict[str, Any]


def write_pytorch(session: Session, path: Path) -> None:
    """Write a Chrome trace, a record at a time."""
    head = {
        "schemaVersion": 1,
        "is_simulation": True,
        "distributedInfo": {"backend": "neuron", "rank": 0, "world_size": 1},
        "baseTimeNanoseconds": host.START_NS,
    }
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{json.dumps(head)[:-1]}, "traceEvents": [')
        for index, record in enumerate(_records(session)):
            file.write(f"{',' if index else ''}\n{json.dumps(record)}")
        file.write("\n]}\n")


def _records(session: Session) -> Iterator[_Record]:
    for place, process, thread in ((_THREAD, "python", "main"), (_STREAM, "Neuron 0", "stream 1")):
        yield {"ph": "M", "name": "process_name", **place, "args": {"name": process}}
        yield {"ph": "M", "name": "thread_name", **place, "args": {"name": thread}}
    # The same draws as for the runtime's events, so that the two layers nest.
    random = next(iter(session.models.values())).workload.random("host")
    for model, chunk in session.chunks():
        times: dict[str, list[tuple[int, int]]] = {}
        for calls in host.calls(model.workload, chunk, random):
            spans = list(zip(calls.spans.start.tolist(), calls.spans.end.tolist(), strict=True))
            times[calls.name] = list(map(max, times.get(calls.name, spans), spans))
        for index in range(len(chunk.executions.start)):
            own = {name: spans[index] for name, spans in times.items()}
            yield from _step(chunk.first + index, OPERATORS[model.number % len(OPERATORS)], own)


def _step(number: int, operator: str, times: dict[str, tuple[int, int]]) -> Iterator[_Record]:
    """Copy in, run the operator, copy out. `times` has the runtime's spans by name."""
    write, execute, read = (times[f"nrt_{n}"] for n in ("tensor_write", "execute", "tensor_read"))
    step_id, in_id, operator_id, out_id = ({"External id": 4 * number + n} for n in range(1, 5))
    whole = _around((write[0], read[1]), 2)
    yield _span("user_annotation", f"ProfilerStep#{number}", whole, step_id)
    yield _span("cpu_op", "aten::copy_", _around(write, 1), in_id)
    yield _span("cpu_op", operator, _around(execute, 2), operator_id)
    yield _span("cpu_op", "aten::copy_", _around(read, 1), out_id)

    launch, running = _around(execute, 1), times["nc_exec_running"]
    ids = operator_id | {"correlation": number + 1, "nrt_sequence_id": FIRST_SEQUENCE_ID + number}
    yield _span("privateuse1_runtime", "neuron_launch", launch, ids)
    yield _span("privateuse1_driver", "matmul_kernel", running, ids | {"stream_id": 1}) | _STREAM
    flow = {"cat": "ac2g", "name": "ac2g", "id": number + 1}
    yield {"ph": "s", **flow, **_THREAD, "ts": _microseconds(launch[0])}
    yield {"ph": "f", "bp": "e", **flow, **_STREAM, "ts": _microseconds(running[0])}


def _around(span: tuple[int, int], levels: int) -> tuple[int, int]:
    return span[0] - levels * _MARGIN_NS, span[1] + levels * _MARGIN_NS


def _span(category: str, name: str, span: tuple[int, int], args: dict[str, int]) -> _Record:
    times = {"ts": _microseconds(span[0]), "dur": (span[1] - span[0]) / 1000}
    return {"ph": "X", "cat": category, "name": name, **_THREAD, **times, "args": args}


def _microseconds(epoch_ns: int) -> float:
    """Counted from the base, a float has digits enough for every nanosecond."""
    return (epoch_ns - host.START_NS) / 1000
