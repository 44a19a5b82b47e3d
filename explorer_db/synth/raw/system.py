"""Writes a session as the four files of a system profile."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.message import Message

from explorer_db.codecs.protobuf.messages import system_pb2 as pb
from explorer_db.synth import host
from explorer_db.synth.raw.events import Event, events
from explorer_db.synth.session import Session
from explorer_db.synth.workload import ARCH, INSTANCE_TYPE

_DATA_VERSION = 2
_START, _STOP, _INSTANT = 1, 2, 3
_EVENTS, _CPU, _MEMORY = 1, 2, 3
_ON_EVERY_EVENT = {"nc_idx": "0", "worker_gid": "0"}


class _Recorder:
    """Numbers the records and their types, and notes when the last one happened."""

    def __init__(self) -> None:
        self.types = {"generic": 0}
        self.count = 0
        self.end_ns = host.START_NS

    def records(self, every: Iterable[Event]) -> Iterator[pb.Event]:
        for tracking_id, event in enumerate(every, 1):
            halves = [(_INSTANT if event.end is None else _START, event.start, event.on_start)]
            if event.end is not None:
                halves.append((_STOP, event.end, event.on_stop))
            for phase, timestamp, attributes in halves:
                self.count += 1
                self.end_ns = max(self.end_ns, timestamp)
                yield pb.Event(
                    timestamp=timestamp,
                    event_type=self.types.setdefault(event.name, len(self.types)),
                    thread_id=host.PROCESS_ID,
                    id=self.count,
                    attributes=_ON_EVERY_EVENT
                    | {key: str(value) for key, value in attributes.items()},
                    phase=phase,
                    tracking_id=tracking_id,
                    nrta_seq_id=event.sequence_id,
                )


def write_system(session: Session, folder: Path) -> None:
    """Write the events, the host's samples, and the index of them all."""
    recorder, models = _Recorder(), list(session.models.values())
    _write_framed(folder / "ntrace.pb", recorder.records(events(session)))
    samples = host.samples(models[0].workload, recorder.end_ns)
    times = samples.times.tolist()
    _write_framed(folder / "cpu_util.pb", _cpu(samples))
    memory = zip(times, samples.host_bytes.tolist(), strict=True)
    _write_framed(
        folder / "host_mem.pb",
        (pb.MemorySample(timestamp=time, usage=used) for time, used in memory),
    )
    names = {
        "ntrace_inspect_type": {number: name.encode() for name, number in recorder.types.items()},
        "system_trace": {model.id: model.name.encode() for model in models},
    }
    info = pb.TraceInfo(
        arch=ARCH,
        pid=host.PROCESS_ID,
        instance_id=host.INSTANCE_ID,
        instance_type=INSTANCE_TYPE,
        logical_nc_size=session.cores,
        data_version=_DATA_VERSION,
        session_init_timestamp_ns=host.START_NS,
        session_close_timestamp_ns=times[-1],
        system_trace_total_event_count=recorder.count,
        ntrace_events=pb.FileEntry(path=b"ntrace.pb", kind=_EVENTS, count=recorder.count),
        host_stats=_host(len(times)),
        interned_data=[pb.StringTable(category=key, entries=each) for key, each in names.items()],
    )
    (folder / "trace_info.pb").write_bytes(info.SerializeToString(deterministic=True))


def _host(samples: int) -> pb.Host:
    return pb.Host(
        cpu_count=host.CPUS,
        memory_bytes=host.HOST_MEMORY_BYTES,
        cpu_period_s=1,
        memory_period_s=1,
        cpu_util=pb.FileEntry(path=b"cpu_util.pb", kind=_CPU, count=samples),
        host_mem=pb.FileEntry(path=b"host_mem.pb", kind=_MEMORY, count=samples),
    )


def _cpu(samples: host.Samples) -> Iterator[pb.CpuSample]:
    """A sample tells of the second before it, so the first tells nothing."""
    for time, percents in zip(samples.times.tolist(), samples.cpu_percent.tolist(), strict=True):
        for cpu, percent in enumerate(percents):
            yield pb.CpuSample(timestamp=time, cpu_id=cpu, util=percent * (time > host.START_NS))


def _write_framed(path: Path, messages: Iterable[Message]) -> None:
    with path.open("wb") as file:
        for message in messages:
            data = message.SerializeToString(deterministic=True)
            file.write(len(data).to_bytes(4, "little") + data)
