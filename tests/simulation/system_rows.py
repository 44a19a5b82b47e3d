"""The simulated host as rows of the schema's system tables."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from explorer_db.readers.base import Batch
from explorer_db.synth import host
from explorer_db.synth.device import execute
from explorer_db.synth.program import compile_kernel
from explorer_db.synth.workload import HBM_CAPACITY_BYTES, NTFF_VERSION, Workload

DEVICE_PROFILE = f"{host.INSTANCE_ID}_pid_{host.PROCESS_ID}_nc_0_session_0"
"""The name of the process's device trace."""


def system_rows(workload: Workload) -> Iterator[Batch]:
    """Yield every row of the system trace, a chunk of executions at a time."""
    count = end_ns = 0
    for calls in _all_calls(workload):
        yield _events(calls, count + 1)
        count += len(calls.spans.start)
        end_ns = max(end_ns, int(calls.spans.end[-1]))
    samples = host.samples(workload, end_ns)
    yield from _samples(samples)
    yield _rows(
        "SystemProfileMetadata",
        1,
        first_ts_ns=str(host.START_NS),
        last_ts_ns=str(samples.times[-1]),
        ntff_version=NTFF_VERSION,
        hbm_capacity_bytes=HBM_CAPACITY_BYTES,
        extra_attributes_json='{"is_simulation":true}',
    )
    yield _rows(
        "DeviceProfileList",
        1,
        device_profile_name=DEVICE_PROFILE,
        instance_id=host.INSTANCE_ID,
        process_id=host.PROCESS_ID,
        nc_id=0,
        session_id=0,
        model_id=host.MODEL_ID,
    )


def _all_calls(workload: Workload) -> Iterator[host.Calls]:
    yield host.start_up()
    random = workload.random("host")
    for chunk in execute(workload, compile_kernel(workload)):
        yield from host.calls(workload, chunk, random)


def _rows(table: str, count: int, **columns: Any) -> Batch:
    """Make rows from arrays and from values that all rows share, leaving out any that is None."""
    arrays = {
        name: pa.repeat(values, count) if np.isscalar(values) else values
        for name, values in columns.items()
        if values is not None
    }
    return Batch(table, pa.table(arrays))


def _events(calls: host.Calls, first_id: int) -> Batch:
    count, on_host = len(calls.spans.start), calls.core is None
    attributes = json.dumps(calls.attributes, separators=(",", ":"))
    return _rows(
        "SystemProfileEvents",
        count,
        id=first_id + np.arange(count),
        name=calls.name,
        start_ts=calls.spans.start,
        end_ts=calls.spans.end,
        duration_ns=calls.spans.duration,
        trace_event_source="neuron_rt" if on_host else "neuron_hw",
        instance_id=host.INSTANCE_ID,
        process_id=host.PROCESS_ID,
        thread_id=host.PROCESS_ID if on_host else None,
        nc_idx=0,
        pcore_idx=calls.core,
        worker_gid=0,
        model_id=str(host.MODEL_ID) if "model_name" in calls.attributes else None,
        exec_id=calls.executions,
        extra_attributes_json=attributes if calls.attributes else None,
    )


def _samples(samples: host.Samples) -> Iterator[Batch]:
    count = len(samples.times)
    when = {"timestamp": samples.times, "instance_id": host.INSTANCE_ID}
    cpus = {str(cpu): percent for cpu, percent in enumerate(samples.cpu_percent.T)}
    for cpu, percent in (cpus | {"average": samples.cpu_percent.mean(axis=1)}).items():
        yield _rows("CpuUsage", count, cpu_id=cpu, util_percent=percent, **when)
    share = 100 * samples.host_bytes / host.HOST_MEMORY_BYTES
    yield _rows("HostMemUsage", count, used_bytes=samples.host_bytes, used_percent=share, **when)
    yield _rows(
        "SystemProfileHbmUsage",
        count,
        device_idx=0,
        hbm_idx=0,
        total_bytes=sum(samples.hbm_bytes.values()),
        **{f"{category}_bytes": used for category, used in samples.hbm_bytes.items()},
        **when,
    )
