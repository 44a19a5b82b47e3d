"""Writes a simulated job as the vendor's system JSON, PyTorch's traces and a monitor's log."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from explorer_db.synth.host import HOST_MEMORY_BYTES, MODEL_ID, PROCESS_ID, START_NS
from explorer_db.synth.job import GRADIENT_BYTES, SECOND, Job, JobFault, Span, Step

_Record = dict[str, Any]
_SUBMIT_NS = 20_000


def write_job(job: Job, output: Path) -> None:
    """Write a folder for each rank, with its system trace and its framework trace."""
    for rank, steps in enumerate(job.timeline()):
        folder = output / f"{_instance(rank)}_pid_{PROCESS_ID + rank}"
        folder.mkdir(parents=True, exist_ok=True)
        system, framework = json.dumps(_system(job, rank, steps)), _framework(job, rank, steps)
        if job.fault is JobFault.CUT_OFF and rank == 0:
            framework = framework[:-100]
        (folder / "system_profile.json").write_text(system, encoding="utf-8")
        (folder / "trace.json").write_text(framework, encoding="utf-8")


def write_monitor_log(job: Job, path: Path) -> None:
    """Write what neuron-monitor would print on the first rank's host, a report each second."""
    steps = job.timeline()[0]
    reports = (_report(job, steps, second) for second in _seconds(steps)[1:])
    path.write_text("".join(json.dumps(report) + "\n" for report in reports), encoding="utf-8")


def _instance(rank: int) -> str:
    return f"i-{rank:017x}"


def _seconds(steps: Sequence[Step]) -> range:
    return range((steps[-1].whole[1] - START_NS) // SECOND + 1)


def _system(job: Job, rank: int, steps: Sequence[Step]) -> _Record:
    host = {"instance_id": _instance(rank)}
    process = host | {"process_id": PROCESS_ID + rank, "lnc_idx": 0, "worker_gid": rank}
    events = (event for step in steps for event in _runtime_events(job, step))
    times = {second: host | {"timestamp": START_NS + second * SECOND} for second in _seconds(steps)}
    return {
        "trace_events": [process | event | {"id": id} for id, event in enumerate(events, 1)],
        "cpu_util": [
            when | {"cpu_id": str(cpu), "util": load}
            for second, when in times.items()
            for cpu, load in enumerate(job.cpu_percent(second))
        ],
        "mem_usage": [when | {"usage": job.host_bytes(second)} for second, when in times.items()],
        "system_profile_metadata": [{"is_simulation": True}],
    }


def _runtime_events(job: Job, step: Step) -> Iterator[_Record]:
    def event(name: str, span: Span, **attributes: object) -> _Record:
        return {"name": name, "timestamp": span[0], "duration": span[1] - span[0], **attributes}

    run = {"exec_id": step.number, "model_id": MODEL_ID, "model_name": "train_step.neff"}
    call = (step.execution[0] - _SUBMIT_NS, step.execution[1])
    yield event("nrt_execute", call, thread_id=1, nrta_seq_id=step.number, **run)
    for core in (0, 1):
        yield event("nc_exec_running", step.execution, device_core_idx=core, **run)
    yield event("cc_running", step.all_reduce, op_id=0, **run)
    for name in ("nrt_tensor_read", "dmem_buf_copyout"):
        yield event(name, step.read_back, thread_id=1, size=job.read_bytes)


def _framework(job: Job, rank: int, steps: Sequence[Step]) -> str:
    return json.dumps(
        {
            "schemaVersion": 1,
            "is_simulation": True,
            "distributedInfo": {"rank": rank, "world_size": job.ranks, "pg_count": 1},
            "baseTimeNanoseconds": START_NS,
            "traceEvents": [span for step in steps for span in _spans(job, rank, step)],
        }
    )


def _spans(job: Job, rank: int, step: Step) -> Iterator[_Record]:
    def span(category: str, name: str, times: Span, args: _Record, stream: int = 0) -> _Record:
        pid = 0 if stream else PROCESS_ID + rank
        when = {"ts": (times[0] - START_NS) / 1000, "dur": (times[1] - times[0]) / 1000}
        place = {"pid": pid, "tid": stream or pid}
        return {"ph": "X", "cat": category, "name": name, **place, **when, "args": args}

    submitted = step.execution[0] - _SUBMIT_NS
    ids = {"correlation": step.number + 1, "nrt_sequence_id": step.number}
    message = {"In msg nelems": GRADIENT_BYTES // 2, "dtype": "BFloat16"}
    yield span("user_annotation", f"ProfilerStep#{step.number}", step.whole, {})
    yield span("user_annotation", "enumerate(DataLoader)#__next__", step.loading, {})
    yield span("user_annotation", job.host_work, (step.host[0], submitted), {})
    yield span("privateuse1_runtime", "neuron_launch", (submitted, step.execution[1]), ids)
    yield span("privateuse1_driver", "train_step", step.compute, ids, stream=1)
    yield span("privateuse1_driver", "c10d::allreduce_", step.all_reduce, message, stream=2)
    yield span("cpu_op", "aten::copy_", step.read_back, {})


def _report(job: Job, steps: Sequence[Step], second: int) -> _Record:
    end = START_NS + second * SECOND
    runs = [step.execution for step in steps]
    busy = sum(max(min(last, end) - max(first, end - SECOND), 0) for first, last in runs)
    ended = sum(end - SECOND < last <= end for _, last in runs)
    failed = min(ended, 1) if job.fault is JobFault.NUMERICAL_ERRORS else 0
    loads = [100 * busy / SECOND, *([0] if job.fault is JobFault.IDLE_CORE else [])]
    cores = {str(core): {"neuroncore_utilization": load} for core, load in enumerate(loads)}
    groups: dict[str, _Record] = {
        "neuroncore_counters": {"neuroncores_in_use": cores},
        "execution_stats": {
            "error_summary": {"numerical": failed, "hardware": 0},
            "execution_summary": {"completed": ended - failed, "completed_with_num_err": failed},
        },
        "memory_used": {"neuron_runtime_used_bytes": {"host": job.host_bytes(second)}},
    }
    memory = {"memory_total_bytes": HOST_MEMORY_BYTES, "memory_used_bytes": job.host_bytes(second)}
    period = {"period": 1.0, "error": ""}
    report = {name: group | period for name, group in groups.items()}
    return {
        "neuron_runtime_data": [{"pid": PROCESS_ID, "report": report}],
        "system_data": {"memory_info": memory | period},
        "instance_info": {"instance_name": "synthetic", "instance_id": _instance(0)},
    }
