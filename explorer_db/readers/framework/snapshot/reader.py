"""Reads a snapshot's pickle as one trace."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from explorer_db.codecs.pickle import PickleError, load_plain
from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.readers.base import Batch, Context, Format, Item, Recording
from explorer_db.readers.common.trace_info import trace_of
from explorer_db.readers.framework.snapshot.lifetimes import Lifetimes
from explorer_db.readers.framework.snapshot.records import Records, Row, integer
from explorer_db.readers.traits import Traits

MAX_BYTES = 1 << 30

_BATCH_ROWS = 8192
_PICKLE = re.compile(rb"\x80[\x02-\x05](?:\x95.{8})?[\]}c\x8c]", re.DOTALL)


def _recognises(file: InputFile) -> bool:
    """Go by its keys. By its usual name too, so that what is wrong with it is told."""
    if not _PICKLE.match(file.head):
        return False
    has_segments = b"total_size" in file.head and b"allocated_size" in file.head
    return has_segments or b"device_traces" in file.head or "memory_snapshot" in file.name.lower()


def _read(recording: Recording, context: Context) -> Iterator[Item]:
    [file] = recording
    trace = trace_of(file, "framework")
    yield trace
    snapshot, records = _load(file), Records(file.shown)
    blocks = list(records.blocks(snapshot.get("segments")))
    offset = integer(snapshot.get("clock_domain_offset_us"), signed=True)
    lifetimes = Lifetimes(records.events(snapshot.get("device_traces")), blocks, offset)
    allocations = (row | {"clock_domain_offset_us": offset} for row in lifetimes.rows())
    for table, rows in (("SnapshotSegment", blocks), ("SnapshotAllocation", allocations)):
        yield from _batches(table, (row | {"rank": trace.rank} for row in rows))
    issues: Iterable[Issue] = chain(records.issues(), lifetimes.issues())
    yield from (issue for issue in issues if issue.count)


def _load(file: InputFile) -> dict[str, Any]:
    with file.open() as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(
            f"{file.shown} is larger than 1 GiB. Record fewer events, with max_entries."
        )
    try:
        snapshot = load_plain(data)
    except PickleError as error:
        raise InputError(f"{file.shown} {error}.") from None
    if type(snapshot) is list:  # As `memory_snapshot()` returns it.
        return {"segments": snapshot}
    if type(snapshot) is not dict or snapshot.keys().isdisjoint(("segments", "device_traces")):
        raise InputError(f"{file.shown} is not a memory snapshot: it has no segments.")
    return snapshot


def _batches(table: str, rows: Iterator[Row]) -> Iterator[Batch]:
    while batch := list(islice(rows, _BATCH_ROWS)):
        columns = {name: [row[name] for row in batch] for name in batch[0]}
        # Many rows share a stack, which is most of their size.
        stacks = pa.array(columns.pop("source_frames"), pa.dictionary(pa.int32(), pa.string()))
        yield Batch(table, pa.table(columns).append_column("source_frames", stacks))


FORMAT = Format(
    "memory-snapshot", _read, _recognises, kind="framework", traits=Traits(needs_whole_folder=True)
)
