"""The simulated device as rows of the schema's tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.readers.base import Batch
from explorer_db.synth.device import (
    THROTTLE_K,
    THROTTLE_N,
    Chunk,
    Spans,
    Times,
    execute,
    semaphore_changes,
)
from explorer_db.synth.program import (
    ENGINES,
    MODEL_NAME,
    NONE,
    Program,
    compile_kernel,
    transfer_bytes,
)
from explorer_db.synth.workload import (
    CLOSING_BYTES,
    DMA_ENGINES,
    ELEMENT_BYTES,
    PS_PER_NS,
    SBUF_PARTITION_BYTES,
    TILE_M,
    TILE_N,
    Workload,
)
from tests.simulation.metadata import describe
from tests.simulation.program_columns import listing, transfer_listing
from tests.simulation.summary import Totals, merged, working

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_INSTRUCTION, _TRANSFER, _PACKET, _CLOSING = range(1, 5)


def device_rows(workload: Workload) -> Iterator[Batch]:
    """Yield every row of the device trace, a chunk of executions at a time."""
    program = compile_kernel(workload)
    totals = Totals(workload, program)
    instructions, transfers = listing(program), transfer_listing(workload, program)
    for chunk in execute(workload, program):
        totals.add(chunk)
        yield from _instructions(program, chunk, instructions)
        yield from _dma(program, chunk, transfers)
        yield from _dma_samples(program, chunk)
        yield from _active_time(program, chunk)
        yield from _semaphores(program, chunk)
        yield from _per_execution(workload, chunk)
    yield from describe(workload, program, totals)


def _batch(table: str, fixed: pa.Table | None = None, **columns: Any) -> Batch:
    """Make a row of each element of arrays that broadcast together.

    `fixed` has further columns: one row for each position along the third axis.
    """
    shape = np.broadcast_shapes(*map(np.shape, columns.values()))
    arrays = {
        name: pa.repeat(values, int(np.prod(shape)))
        if np.isscalar(values)
        else np.broadcast_to(values, shape).ravel()
        for name, values in columns.items()
    }
    if fixed is not None:
        repeated = fixed.take(np.broadcast_to(_index(shape, axis=2), shape).ravel())
        arrays |= dict(zip(repeated.column_names, repeated.columns, strict=True))
    return Batch(table, pa.table(arrays))


def _times(spans: Spans) -> dict[str, Any]:
    """Cut times to nanoseconds as the vendor does: the start and the duration, each alone."""
    start, duration = spans.start // PS_PER_NS, spans.duration // PS_PER_NS
    return {"start_ts": start, "end_ts": start + duration, "duration_ns": duration}


def _index(shape: tuple[int, ...], axis: int) -> Times:
    """Return the positions along one axis, ready to broadcast along the others."""
    return np.arange(shape[axis]).reshape(-1, *[1] * (len(shape) - axis - 1))


def _core(like: Times) -> Times:
    return _index(like.shape, axis=1)


def _ids(kind: int, chunk: Chunk, like: Times) -> Times:
    """Return ids that look like hashes, as real ones do. An odd factor keeps them distinct."""
    ordinals = chunk.first * like[0].size + np.arange(like.size, dtype=np.uint64)
    scrambled = (ordinals * np.uint64(8) + np.uint64(kind)) * _SCRAMBLE
    return np.asarray(scrambled & np.uint64(2**63 - 1), np.int64).reshape(like.shape)


def _instructions(program: Program, chunk: Chunk, fixed: pa.Table) -> Iterator[Batch]:
    spans = chunk.instructions
    ids = _ids(_INSTRUCTION, chunk, spans.start)
    yield _batch(
        "Instruction",
        fixed,
        id=ids,
        pcore_idx=_core(ids),
        evt_wait_time_ns=chunk.waited // PS_PER_NS,
        **_times(spans),
    )
    waits = (program["after"] != NONE) & (program["opcode"] != "EVENT_SEMAPHORE")
    yield _batch(
        "Flow",
        in_id=ids[:, :, program["after"][waits]],
        out_id=ids[:, :, waits],
        in_table="Instruction",
        out_table="Instruction",
        dependency_type="FLOW_DEPENDENCE",
    )


def _moved(spans: Spans, size: Times) -> dict[str, Any]:
    sizes = dict.fromkeys(("read_bytes", "write_bytes", "transfer_bytes"), size)
    return _times(spans) | sizes | {"throughput": _rate(size, spans), "pcore_idx": _core(spans.end)}


def _rate(size: Times, spans: Spans) -> NDArray[np.floating]:
    return np.round(size * 1e12 / spans.duration)


def _dma(program: Program, chunk: Chunk, fixed: pa.Table) -> Iterator[Batch]:
    is_transfer = program["queue"] != NONE
    size, transfers = transfer_bytes(program)[is_transfer], chunk.transfers
    ids = _ids(_TRANSFER, chunk, transfers.start)
    yield _batch(
        "DmaPacketAggregated",
        fixed,
        id=ids,
        trigger=chunk.instructions.start[:, :, is_transfer] // PS_PER_NS,
        **_moved(transfers, size),
    )
    for kind, packets, share in (
        (_PACKET, chunk.packets, size[:, None] // DMA_ENGINES),
        (_CLOSING, chunk.closings, np.array(CLOSING_BYTES)),
    ):
        yield _batch(
            "DmaPacket",
            fixed,
            id=_ids(kind, chunk, packets.start),
            packet_idx=kind - _PACKET,
            packet_aggregation_id=ids[..., None],
            engine_idx=_core(packets.start) * DMA_ENGINES + np.arange(DMA_ENGINES),
            **_moved(packets, share),
        )


def _dma_samples(program: Program, chunk: Chunk) -> Iterator[Batch]:
    """Sample at each transfer. Every one of them has HBM at one end."""
    is_transfer = program["queue"] != NONE
    size, transfers = transfer_bytes(program)[is_transfer], chunk.transfers
    for table in ("DmaUsage", "HbmUsage"):
        yield _batch(
            table,
            timestamp=transfers.start // PS_PER_NS,
            current_throughput=_rate(size, transfers),
            total_transfer_bytes=size,
            pcore_idx=_core(transfers.start),
        )
    changes = np.concatenate([chunk.instructions.start[:, :, is_transfer], transfers.end], axis=2)
    order = changes.argsort(axis=2, kind="stable")
    yield _batch(
        "PendingDma",
        timestamp=np.take_along_axis(changes, order, axis=2) // PS_PER_NS,
        value=np.where(order < len(size), 1, -1).cumsum(axis=2),
        pcore_idx=_core(changes),
    )


def _active_time(program: Program, chunk: Chunk) -> Iterator[Batch]:
    for engine in ENGINES:
        work = working(program, chunk, engine)
        for core in range(work.start.shape[1]):
            active = merged(Spans(work.start[:, core], work.end[:, core]))
            yield _batch("ActiveTime", engine=engine.lower(), pcore_idx=core, **_times(active))


def _semaphores(program: Program, chunk: Chunk) -> Iterator[Batch]:
    for times, numbers, values in semaphore_changes(program, chunk):
        yield _batch(
            "SemaphoreUpdate",
            timestamp=times // PS_PER_NS,
            id=numbers.astype(str),
            value=values,
            pcore_idx=_core(times),
        )


def _per_execution(workload: Workload, chunk: Chunk) -> Iterator[Batch]:
    throttled, executions = chunk.throttled, chunk.executions
    yield _batch(
        "Throttle",
        timestamp=throttled.start // PS_PER_NS,
        duration=throttled.duration // PS_PER_NS,
        k=THROTTLE_K,
        n=THROTTLE_N,
        type="activity_1",
        pcore_idx=_core(throttled.start),
    )
    yield _batch(
        "ExecutionInfo",
        execution_index=chunk.first + np.arange(len(executions.start)),
        neff_name=MODEL_NAME,
        execution_start_ts=executions.start // PS_PER_NS,
        execution_end_ts=executions.end // PS_PER_NS,
        num_subgraphs=workload.cores,
    )
    # Both buffers of the operands and of the result are held from start to end.
    edges = np.stack([chunk.instructions.start.min(2), chunk.instructions.end.max(2)], axis=2)
    when = {"timestamp": edges // PS_PER_NS, "pcore_idx": _core(edges)}
    held = np.array([1.0, 0.0])
    buffers = 2 * (workload.steps * (TILE_M + TILE_N) + TILE_N) * ELEMENT_BYTES
    sbuf = held * min(1, buffers / SBUF_PARTITION_BYTES)
    partitions = {f"partition_{first}_util_percent": sbuf for first in range(0, 128, 32)}
    yield _batch("SbufUsage", None, avg_util_percent=sbuf, **when, **partitions)
    banks = {f"bank_{bank}_util_percent": held * (bank < 2) for bank in range(8)}
    yield _batch("PsumUsage", None, avg_util_percent=held * 2 / 8, **when, **banks)
