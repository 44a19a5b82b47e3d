"""Encodes `_spans` and `_samples` as packets, a chunk at a time."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import Message

from explorer_db.codecs.protobuf.messages.perfetto_pb2 import EventFrame, TrackEvent
from explorer_db.common.arrays import texts, to_arrow, to_numpy
from explorer_db.common.cancellation import CancellableCall, fetch_all
from explorer_db.readers.framework.perfetto.events import BEGIN, COUNTER, END, INSTANT
from explorer_db.writers.perfetto.tracks import LANE_BITS, SEQUENCE, Tracks

CHUNK_ROWS = 1 << 16

_SPANS = f"""
    number, start_ts, coalesce(end_ts, start_ts) AS last_ts,
    if(end_ts = start_ts, {INSTANT}, {BEGIN}) AS type, name, [source] AS categories,
    [struct_pack(
        name := origin, json_value := '{{' || concat_ws(',', '"id":' || id, details) || '}}'
    )] AS annotations
"""
_SAMPLES = f"""
    "timestamp", {COUNTER} AS type, (number << {LANE_BITS})::UBIGINT AS track_uuid,
    value AS double_counter_value
"""
_BEGIN_FIELDS = ("type", "name", "categories", "annotations")
# ptars packs every list of numbers, and Perfetto's parser does not unpack these two.
_MARK = np.dtype([("tag", "S2"), ("flow", "<u8")])
_FLOW_TAGS = np.array([b"\xf9\x02", b"\x81\x03"])  # flow_ids, terminating_flow_ids

Columns = dict[str, pa.Array]


def slices(cursor: duckdb.DuckDBPyConnection, tracks: Tracks) -> Iterator[bytes | pa.Buffer]:
    """Yield each span's begin with its end straight after it.

    Perfetto sorts by time and keeps the order of ties, so a span ends before the next begins.
    """
    for chunk, rows in _chunks(cursor, "_spans", _SPANS):
        number, start, last = (to_numpy(rows[name]) for name in ("number", "start_ts", "last_ts"))
        lane = {"track_uuid": to_arrow(tracks.uuids(number, start, last).view(np.uint64))}
        yield tracks.new_descriptors()
        begins = _encoded(TrackEvent, lane | {name: rows[name] for name in _BEGIN_FIELDS})
        begins = _framed(rows["start_ts"], _concat(begins, _marks(cursor, chunk)))
        kinds = to_arrow(np.full(len(chunk), END, np.int32))
        ends = _framed(rows["last_ts"], _encoded(TrackEvent, lane | {"type": kinds}))
        ends_or_empty = pc.if_else(to_arrow(last > start), ends, _empty())
        yield _data_buffer(_concat(begins, ends_or_empty))


def samples(cursor: duckdb.DuckDBPyConnection) -> Iterator[pa.Buffer]:
    """Yield the values of the counters."""
    for _, rows in _chunks(cursor, "_samples", _SAMPLES):
        yield _data_buffer(_framed(rows.pop("timestamp"), _encoded(TrackEvent, rows)))


def _chunks(
    cursor: duckdb.DuckDBPyConnection, table: str, columns: str
) -> Iterator[tuple[range, Columns]]:
    [(count,)] = fetch_all(cursor, f"SELECT count(*) FROM {table}")
    for first in range(0, count, CHUNK_ROWS):
        chunk = range(first, min(first + CHUNK_ROWS, count))
        yield chunk, _fetch_chunk(cursor, f"SELECT {columns} FROM {table}", "rowid", chunk)


def _fetch_chunk(cursor: duckdb.DuckDBPyConnection, select: str, key: str, chunk: range) -> Columns:
    """The tables are in order of the key, and so is the result."""
    query = f"{select} WHERE {key} >= {chunk.start} AND {key} < {chunk.stop}"
    rows = CancellableCall(cursor, lambda: cursor.sql(query).to_arrow_table()).result()
    return {name: pa.concat_arrays(rows[name].chunks) for name in rows.column_names if len(rows)}


def _marks(cursor: duckdb.DuckDBPyConnection, chunk: range) -> pa.Array | pa.Scalar:
    """Return for each span the fields that start and end its arrows."""
    if not (rows := _fetch_chunk(cursor, "FROM _marks", "span", chunk)):
        return _empty()
    span, is_head, flow = (to_numpy(rows[name]) for name in ("span", "is_head", "flow"))
    marks = np.empty(len(span), _MARK)
    marks["tag"], marks["flow"] = _FLOW_TAGS[is_head], flow
    offsets = np.searchsorted(span, np.arange(chunk.start, chunk.stop + 1)) * _MARK.itemsize
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(marks.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(), len(chunk), buffers)


def _framed(times: pa.Array, events: pa.Array) -> pa.Array:
    sequences = to_arrow(np.full(len(times), SEQUENCE, np.uint32))
    packet = pa.StructArray.from_arrays(
        [times.cast(pa.uint64()), sequences, events], ["timestamp", "sequence_id", "track_event"]
    )
    return _encoded(EventFrame, {"packet": packet})


def _encoded(message: type[Message], columns: Columns) -> pa.Array:
    rows = pa.RecordBatch.from_arrays(list(columns.values()), names=list(columns))
    return _encoder(message.DESCRIPTOR).record_batch_to_array(rows)


@cache
def _encoder(descriptor: Any) -> Any:
    import ptars  # The other layouts should not wait for it.

    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)


def _concat(first: pa.Array, second: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(first, second, _empty())


def _empty() -> pa.Scalar:
    return texts([""]).cast(pa.binary())[0]


def _data_buffer(frames: pa.Array) -> pa.Buffer:
    """The values of a new column lie end to end already."""
    return frames.buffers()[2][: pc.sum(pc.binary_length(frames)).as_py()]
