"""Reads the folder of one process as one trace."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from explorer_db.codecs.protobuf.decoder import decode
from explorer_db.codecs.protobuf.messages.system_pb2 import CpuSample, Event, MemorySample
from explorer_db.codecs.protobuf.messages.system_pb2 import TraceInfo as Info
from explorer_db.common.arrays import coded, to_arrow
from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.io.prefetch import prefetch
from explorer_db.readers.base import Batch, Context, Format, Item, Recording, TraceInfo, by_folder
from explorer_db.readers.common.file_names import folder_of, identity
from explorer_db.readers.neuron.system.begin_end import BeginEndRecords
from explorer_db.readers.neuron.system.device_profiles import device_profiles
from explorer_db.readers.neuron.system.file_types import CPU, EVENTS, INFO, MEMORY, file_type_of
from explorer_db.readers.neuron.system.frames import Frames
from explorer_db.readers.neuron.system.hbm import HbmLevels
from explorer_db.readers.neuron.system.info import (
    metadata,
    physical_cores,
    read_info,
    strings,
    ultraserver,
)
from explorer_db.readers.neuron.system.models import Models
from explorer_db.readers.neuron.system.samples import cpu_rows, memory_rows
from explorer_db.readers.neuron.system.spans import Pairing
from explorer_db.readers.traits import Traits

Constants = Mapping[str, str | int | None]


def _read(recording: Recording, context: Context) -> Iterator[Item]:
    files, issues = _by_role(recording)
    if EVENTS in files and INFO not in files:
        nameless = files.pop(EVENTS)
        message = (
            f"{nameless.shown} cannot be read without its {INFO}, which names the events. "
            "Give the folder that holds both."
        )
        if not any(file.head for file in files.values()):
            raise InputError(message)
        issues.append(
            Issue("missing_file", "error", message, path=nameless.shown, loses_events=True)
        )
    info = read_info(files[INFO]) if INFO in files else Info()
    trace = _trace(recording, info)
    yield trace
    yield from issues
    if INFO in files:
        yield Batch("SystemProfileMetadata", metadata(info))
        beside = device_profiles(files[INFO].siblings(), trace.instance_id, trace.process_id)
        yield Batch("DeviceProfileList", beside)
        if context.filters.wants("SystemProfileEvents", "SystemProfileHbmUsage"):
            yield from _events(files.get(EVENTS), info, trace, context)
    for role, table in ((CPU, "CpuUsage"), (MEMORY, "HostMemUsage")):
        if not context.filters.wants(table):
            files.pop(role, None)
    yield from _samples(files, info, {"instance_id": trace.instance_id} | ultraserver(info))


def _by_role(recording: Recording) -> tuple[dict[str, InputFile], list[Issue]]:
    """Choose a file for each role. Of several, only the usual name shows which belongs here."""
    by_role: dict[str, list[InputFile]] = {}
    for file in recording:
        by_role.setdefault(file_type_of(file) or "", []).append(file)
    files, issues = {}, []
    for role, found in by_role.items():
        files[role], *others = sorted(found, key=lambda file: file.name.lower() != role)
        advice = "Give each process a folder of its own."
        if others and files[role].name.lower() != role:
            raise InputError(
                f"{files[role].shown} and {others[0].name} are both a {role}. {advice}"
            )
        message = f"The folder has its {role} already, so this one was skipped. {advice}"
        issues += [Issue("skipped_file", "warning", message, path=file.shown) for file in others]
    return files, issues


def _trace(recording: Recording, info: Info) -> TraceInfo:
    folder = recording[0].folder.rstrip("/")
    named = identity(PurePosixPath(*PurePosixPath(folder).parts[-2:]))
    return TraceInfo(
        str(folder_of(recording)),
        "system",
        folder,
        instance_id=info.instance_id or named.instance_id,
        process_id=info.pid or named.process_id,
        rank=named.rank,
    )


def _events(
    file: InputFile | None, info: Info, trace: TraceInfo, context: Context
) -> Iterator[Item]:
    frames = Frames(file, Event) if file else None
    inline = [event.SerializeToString() for event in info.events]
    blocks = chain([decode(pa.array(inline), Event)] if inline else [], frames or [])
    halves = BeginEndRecords(strings(info, "ntrace_inspect_type"))
    names = {str(id): name for id, name in strings(info, "system_trace").items() if id}
    pairing, models = Pairing(context, names), Models(context)
    hbm = HbmLevels(context, physical_cores(info))

    host = {"instance_id": trace.instance_id}
    process = host | {"process_id": trace.process_id}
    for spans in prefetch(pairing.spans(halves.of(blocks))):
        if context.filters.wants("SystemProfileHbmUsage"):
            hbm.add(spans)
        yield from _batches("SystemProfileEvents", [models.sift(spans)], process)
    yield from _batches("SystemProfileEvents", models.tied(), process)
    yield from _batches("SystemProfileHbmUsage", prefetch(hbm.rows()), host)
    yield from chain(halves.issues(), pairing.issues(), models.issues(), hbm.issues())
    yield from _losses(frames, info)


def _losses(frames: Frames | None, info: Info) -> Iterator[Issue]:
    """Compare the records that were read with those that the runtime wrote, and produced."""
    written, produced = info.ntrace_events.count, info.system_trace_total_event_count
    if frames is None:
        if not info.events and max(written, produced) > 0:
            message = f"There is no {EVENTS} beside {INFO}, so the trace has no events."
            yield Issue("missing_file", "error", message, loses_events=True)
        return
    damage = frames.issues(written)
    yield from damage
    accounted = frames.count + len(info.events) + sum(issue.count for issue in damage)
    expected = max(written, produced)
    if accounted < expected:
        message = (
            f"{EVENTS} has fewer records than the runtime produced, so counts and totals are too "
            "low. A full buffer loses its oldest: raise "
            "NEURON_RT_INSPECT_SYS_TRACE_MAX_EVENTS_PER_NC."
        )
        if accounted < written:
            message += " The file may also be cut off."
        yield Issue("dropped_events", "error", message, expected - accounted, loses_events=True)
    elif frames.count > expected > 0:
        message = f"{EVENTS} has more records than {INFO} counts. Are they of the same capture?"
        yield Issue("uncounted_events", "warning", message, frames.count - expected)


def _samples(files: Mapping[str, InputFile], info: Info, host: Constants) -> Iterator[Item]:
    stats = info.host_stats
    if CPU in files:
        frames = Frames(files[CPU], CpuSample)
        yield from _batches("CpuUsage", cpu_rows(frames), host)
        yield from _lost_samples(frames, stats.cpu_util.count * stats.cpu_count, files[CPU])
    if MEMORY in files:
        frames = Frames(files[MEMORY], MemorySample)
        yield from _batches("HostMemUsage", memory_rows(frames, stats.memory_bytes), host)
        yield from _lost_samples(frames, stats.host_mem.count, files[MEMORY])


def _lost_samples(frames: Frames, written: int, file: InputFile) -> list[Issue]:
    """A cut between two records shows only in their number."""
    if (damage := frames.issues(written)) or frames.count >= written:
        return damage
    message = f"The file has fewer samples than {INFO} counts, so it may be cut off."
    return [Issue("missing_samples", "warning", message, written - frames.count, path=file.shown)]


def _batches(table: str, blocks: Iterable[pa.Table], constants: Constants) -> Iterator[Batch]:
    for rows in blocks:
        for name, value in constants.items():
            if isinstance(value, str):
                rows = rows.append_column(name, coded(np.zeros(len(rows), np.int32), [value]))
            elif value is not None:
                rows = rows.append_column(name, to_arrow(np.full(len(rows), value)))
        yield Batch(table, rows)


FORMAT = Format(
    "system-profile",
    _read,
    lambda file: file_type_of(file) is not None,
    group=by_folder,
    kind="system",
    traits=Traits(is_native=True, needs_whole_folder=True),
)
