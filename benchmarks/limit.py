"""The least that an ingest of an NTFF must do: `python -m benchmarks.limit NTFF DATABASE`.

It reads each stream once, pairs starts with ends, and has DuckDB store the columns that vary. It
checks nothing, decodes no program, groups no packets and adds up no totals. Prints the row counts.
"""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Root
from explorer_db.common.arrays import table_of

Array = NDArray[Any]
Slices = Iterator[Array]
Rows = Iterator[dict[str, Array]]

_HEADER_BYTES = 128
_RECORD_BYTES = 16
_SLICE_RECORDS = 1 << 17
_INSTRUCTIONS, _SEMAPHORES, _DMA = 0, 1, 4
_READ_BEGAN, _WRITE_ENDED = 1, 5


def _streams(path: str, kind: int) -> Iterator[Slices]:
    """Yield each stream of a kind, in slices of records. A record is a row of four words."""
    with Path(path).open("rb") as file:
        length = int.from_bytes(file.read(_HEADER_BYTES)[1:9], "little")
        streams = [s for s in Root.FromString(file.read(length)).streams if s.kind == kind]
    step = _SLICE_RECORDS * _RECORD_BYTES

    def slices(start: int, end: int) -> Slices:
        for at in range(start, end, step):
            yield np.fromfile(path, "<u4", min(step, end - at) // 4, offset=at).reshape(-1, 4)

    for stream in streams:
        start = _HEADER_BYTES + length + stream.offset
        yield slices(start, start + stream.size)


def _ns(records: Array) -> Array:
    return records.view("<i8")[:, 1] // 1000


def _paired(slices: Slices, key_of: Any, phases: Any) -> Iterator[tuple[Array, Array]]:
    """Yield start records and their end records: the nth of a key's with the nth."""
    waiting = np.empty((0, 4), "<u4")
    for records in slices:
        opens, closes = phases(records)
        starts = np.concatenate([waiting, records.compress(opens, axis=0)])
        ends = records.compress(closes, axis=0)
        start_keys, end_keys = key_of(starts), key_of(ends)
        by_start, by_end = start_keys.argsort(kind="stable"), end_keys.argsort(kind="stable")
        start_keys, end_keys = start_keys[by_start], end_keys[by_end]
        keys, first, counts = np.unique(end_keys, return_index=True, return_counts=True)
        at = np.arange(len(ends)) + np.repeat(start_keys.searchsorted(keys) - first, counts)
        found = at < np.repeat(start_keys.searchsorted(keys, "right"), counts)
        partner = np.full(len(starts), -1)
        partner[by_start[at[found]]] = by_end[found]
        is_paired = partner >= 0
        waiting = starts.compress(~is_paired, axis=0)
        yield starts.compress(is_paired, axis=0), ends.take(partner[is_paired], axis=0)


def _instructions(slices: Slices) -> Rows:
    def address(records: Array) -> Array:
        return records[:, 0] & 0x1C0F_FFFF

    def phases(records: Array) -> tuple[Array, Array]:
        phase = records[:, 0] >> 24 & 3
        return phase == 0, phase == 1

    for start, end in _paired(slices, address, phases):
        span = {"start_ts": _ns(start), "duration_ns": _ns(end) - _ns(start)}
        yield span | {"address": address(start), "wait": start[:, 1] >> 16, "crc": end[:, 1]}


def _packets(slices: Slices) -> Rows:
    def lane(records: Array) -> Array:
        return (records[:, 0] >> 20 & 0x1F0 | records[:, 1] >> 4 & 0xF).astype(np.uint16)

    def phases(records: Array) -> tuple[Array, Array]:
        phase = records[:, 1] & 0xF
        return phase == _READ_BEGAN, phase == _WRITE_ENDED

    for start, end in _paired(slices, lane, phases):
        span = {"start_ts": _ns(start), "duration_ns": _ns(end) - _ns(start)}
        yield span | {"lane": lane(start), "bytes": end[:, 0] & 0xFF_FFFF, "crc": end[:, 1] >> 16}


def _semaphores(slices: Slices) -> Rows:
    for records in slices:
        yield {"timestamp": _ns(records), "source": records[:, 0], "value": records[:, 1]}


def store(path: str, database: str) -> dict[str, int]:
    """Store the three large streams, and return the number of rows of each."""
    counts = {}
    with duckdb.connect(database, config={"preserve_insertion_order": False}) as connection:
        connection.execute("SET enable_progress_bar = false")
        for table, kind, decode in (
            ("instructions", _INSTRUCTIONS, _instructions),
            ("packets", _DMA, _packets),
            ("semaphores", _SEMAPHORES, _semaphores),
        ):
            parts = chain.from_iterable(map(decode, _streams(path, kind)))
            batches = (batch for part in parts for batch in table_of(part).to_batches())
            first = next(batches)
            reader = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
            connection.register("batches", reader)
            [(counts[table],)] = connection.execute(
                f"CREATE TABLE {table} AS FROM batches"
            ).fetchall()
    return counts


if __name__ == "__main__":
    print(json.dumps(store(*sys.argv[1:])))
