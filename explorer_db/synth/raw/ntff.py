"""Writes a session as a device trace of version 6."""

import shutil
import struct
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from explorer_db.codecs.protobuf.messages import ntff_pb2 as pb
from explorer_db.synth import host
from explorer_db.synth.program import INSTRUCTION_BYTES, MODEL_NAME
from explorer_db.synth.raw import records
from explorer_db.synth.raw.instructions import ENGINE_NAMES, QUEUE_NAMES, loaded_code
from explorer_db.synth.session import DEVICE_CLOCK_PS, Model, Session
from explorer_db.synth.workload import ARCH, DMA_ENGINES, INSTANCE_TYPE, NTFF_VERSION

_HEADER = struct.Struct("<BQ119x")
_INSERT, _DELETE = 0, 2
_DMA_BLOCK = 1
_DATA_QUEUE = 2
_NO_ULTRASERVER = 2**32 - 1
_KINDS = (
    records.INSTRUCTIONS,
    records.SEMAPHORE_CHANGES,
    records.ERRORS,
    records.DMA,
    records.THROTTLING,
)


def write_ntff(session: Session, path: Path) -> None:
    """Write every execution. The streams wait in scratch files until their sizes are known."""
    root, code = _root(), bytearray()
    for uuid, model in session.models.items():
        cores = [_core(model.on_core(core), core, code) for core in range(session.cores)]
        root.nodes.add(id=model.number, uuid=uuid, device=pb.Device(cores=cores))
    root.uuid = root.nodes[0].uuid.partition(b"\0")[0]
    root.model_number = next(iter(session.models.values())).id
    with ExitStack() as stack:
        streams = {
            (core, kind): stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
            for core in range(session.cores)
            for kind in _KINDS
        }
        _run(session, root, streams)
        offset = len(code)
        for (core, kind), stream in streams.items():
            block = _DMA_BLOCK if kind == records.DMA else 0
            root.streams.add(kind=kind, block=block, offset=offset, size=stream.tell(), nc_idx=core)
            offset += stream.tell()
        with path.open("wb") as file:
            file.write(preamble(root) + code)
            for stream in streams.values():
                stream.seek(0)
                shutil.copyfileobj(stream, file)
                stream.close()


def preamble(root: pb.Root) -> bytes:
    """Return what comes before the data area."""
    metadata = root.SerializeToString()
    return _HEADER.pack(NTFF_VERSION, len(metadata)) + metadata


def _run(session: Session, root: pb.Root, streams: Mapping[tuple[int, int], IO[bytes]]) -> None:
    """Append the records to their streams, and the executions to the metadata."""
    for model, chunk in session.chunks():
        uuid = model.workload.uuid
        starts, ends = chunk.executions.start.tolist(), chunk.executions.end.tolist()
        for start, end in zip(starts, ends, strict=True):
            root.executions.add(
                uuid=uuid, start_ps=DEVICE_CLOCK_PS + start, end_ps=DEVICE_CLOCK_PS + end
            )
        for core, described in enumerate(root.nodes[model.number].device.cores):
            described.duration_ps = int(chunk.instructions.end[-1, core].max()) - starts[-1]
            for kind, array in records.records(model, chunk, core).items():
                streams[core, kind].write(array.tobytes())


def _root() -> pb.Root:
    return pb.Root(
        name=MODEL_NAME.encode(),
        arch=ARCH,
        instance_type=INSTANCE_TYPE,
        instance_id=host.INSTANCE_ID,
        pid=host.PROCESS_ID,
        ultraserver=pb.UltraServer(instance_index=_NO_ULTRASERVER),
    )


def _core(model: Model, number: int, data: bytearray) -> pb.Core:
    """Describe a core, and append its programs to the data area."""
    core = pb.Core(name=f"sg{number:02}", nc_idx=number, clocks=_clocks())
    for name, engine in ENGINE_NAMES.items():
        code = loaded_code(model, number, name)
        address = records.start_address(model, name)
        core.programs.add(
            engine=engine.number, start_address=address, offset=len(data), size=len(code)
        )
        core.patch_lists.add(engine=engine.number, patches=_patches(len(code)))
        core.memory.add(category=engine.key, bytes=len(code))
        data += code
    for index, queue in enumerate(QUEUE_NAMES):
        for dma_engine in range(number * DMA_ENGINES, (number + 1) * DMA_ENGINES):
            core.queues.add(
                engine_idx=dma_engine, idx=index, kind=_DATA_QUEUE, name=queue, event_id=-1
            )
    return core


def _patches(size: int) -> list[pb.Patch]:
    """The runtime adds a marker at each end, and drops the label."""
    edits = ((0, _INSERT), (2 * INSTRUCTION_BYTES, _DELETE), (size - INSTRUCTION_BYTES, _INSERT))
    return [pb.Patch(offset=offset, count=1, kind=kind) for offset, kind in edits]


def _clocks() -> pb.Clocks:
    """Trainium2 counts picoseconds everywhere."""
    clock = pb.Clock(actual=1, expected=1)
    return pb.Clocks(
        tensor=clock,
        scalar=clock,
        vector=clock,
        gpsimd=clock,
        sync=clock,
        semaphores=clock,
        throttle=clock,
        dma=[clock] * DMA_ENGINES,
    )
