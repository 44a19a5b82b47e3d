"""Streams a Perfetto file as tables of packets, decompressing those that are compressed."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.decoder import decode
from explorer_db.codecs.protobuf.messages.perfetto_pb2 import Packet
from explorer_db.common.arrays import flags, to_arrow
from explorer_db.common.issues import Issue
from explorer_db.io.files import InputFile

BLOCK_BYTES = 2 << 20
MAX_PACKET_BYTES = 64 << 20

_TAG = 0x0A  # Field 1, with a length.
_LENGTH_BYTES = 4
_CODECS = {"deflated_packets": "gzip", "zstd_packets": "zstd"}  # Arrow's gzip reads zlib too.
_COMPRESSED_TAGS = (b"\x92\x03", b"\xaa\x08")
_CUT_OFF = ("cut_off", "runs past the end of the file")
_DAMAGED = ("bad_record", f"is damaged or over {MAX_PACKET_BYTES >> 20} MiB")


class _DamageError(Exception):
    """Nothing more can be read. The arguments are an issue's code and the cause."""


class Packets:
    """The packets of one file. Reading stops at damage, as later packets build on earlier ones."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._count = 0
        self.issues: list[Issue] = []

    def __iter__(self) -> Iterator[pa.Table]:
        try:
            with self._file.open() as stream:
                for rows in _tables(stream.read1):  # type: ignore[attr-defined]
                    for decompressed in _decompress(rows):
                        self._count += len(decompressed)
                        yield decompressed
        except _DamageError as stop:
            code, cause = stop.args
            message = f"A packet {cause}, so it and any after it are lost. Copy the file again."
            place = f"packet {self._count + 1:,}"
            self.issues.append(Issue(code, "error", message, 1, place, loses_events=True))


def is_perfetto(file: InputFile) -> bool:
    """Other protobuf files start with field 1 too, so look for what only packets have."""
    head = file.head
    if len(head) < 3 or head[0] != _TAG:
        return False
    starts, ends = _bounds(np.frombuffer(head, np.uint8))
    if not len(starts):
        return head[4:6] in _COMPRESSED_TAGS or head[5:7] in _COMPRESSED_TAGS
    sequenced = 0
    for start, end in zip(starts, ends, strict=True):
        try:
            packet = Packet.FromString(head[start:end])
        except DecodeError:
            return False
        sequenced += packet.HasField("sequence_id")
        is_track_packet = packet.track_descriptor.uuid or packet.track_event.type
        if is_track_packet or sequenced > 1 or packet.deflated_packets or packet.zstd_packets:
            return True
    return False


def _tables(read: Callable[[int], bytes]) -> Iterator[pa.Table]:
    block, is_cut, more = bytearray(), False, True
    while more:
        wanted = len(block) + max(BLOCK_BYTES, len(block))
        try:
            while len(block) < wanted and (more := bool(data := read(wanted - len(block)))):
                block += data
        except EOFError:
            is_cut, more = True, False
        whole = bytes(block)
        starts, ends = _bounds(np.frombuffer(whole, np.uint8))
        if len(starts):
            # The gaps between packets are values too, and are left behind.
            offsets = np.column_stack([starts, ends]).astype(np.int32)
            buffers = [None, pa.py_buffer(offsets.ravel()), pa.py_buffer(whole)]
            column = pa.Array.from_buffers(pa.binary(), offsets.size - 1, buffers)
            yield from _decode(column.take(to_arrow(np.arange(0, offsets.size, 2))))
            del block[: ends[-1]]
        if block and (block[0] != _TAG or len(block) > MAX_PACKET_BYTES):
            raise _DamageError(*_DAMAGED)
    if block or is_cut:
        raise _DamageError(*_CUT_OFF)


def _decode(column: pa.Array) -> Iterator[pa.Table]:
    """The decoder takes all or nothing, so the packets before a bad one are found by bisection."""
    try:
        rows = decode(column, Packet)
    except ValueError:
        if len(column) == 1:
            raise _DamageError(*_DAMAGED) from None
        yield from _decode(column[: len(column) // 2])
        yield from _decode(column[len(column) // 2 :])
    else:
        yield rows


def _decompress(rows: pa.Table) -> Iterator[pa.Table]:
    packed = sorted(
        (int(at), name) for name in _CODECS for at in np.flatnonzero(flags(rows[name].is_valid()))
    )
    done = 0
    for at, name in packed:
        if at > done:
            yield rows[done:at]
        try:
            data = pa.BufferReader(rows[name][at].as_buffer())
            yield from _tables(pa.CompressedInputStream(data, _CODECS[name]).read)
        except OSError:
            raise _DamageError(*_DAMAGED) from None
        done = at + 1
    if done < len(rows):
        yield rows[done:]


def _bounds(block: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return where the content of each whole packet starts and ends.

    Any byte that equals the tag may start a packet, and then leads to another. The true ones are
    the chain from the first byte, which is followed by pointer doubling.
    """
    tags = np.flatnonzero(block == _TAG)
    padded = np.append(block, np.zeros(_LENGTH_BYTES, np.uint8))
    starts, lengths, continues = tags + 1, np.zeros_like(tags), np.ones(len(tags), bool)
    for place in range(_LENGTH_BYTES):
        byte = padded[tags + 1 + place].astype(np.int64) * continues
        lengths |= (byte & 0x7F) << (7 * place)
        starts += continues
        continues = byte > 0x7F
    whole = ~continues & (starts + lengths <= len(block))
    tags, starts, ends = tags[whole], starts[whole], (starts + lengths)[whole]
    if not len(tags) or tags[0]:
        return starts[:0], ends[:0]
    nowhere = len(tags)
    at = np.full(len(block) + 1, nowhere, np.int32)
    at[tags] = np.arange(nowhere)
    stride, chain = np.append(at[ends], nowhere), np.zeros(1, np.int64)
    while chain[-1] != nowhere:
        chain, stride = np.append(chain, stride[chain]), stride[stride]
    chain = chain[chain != nowhere]
    return starts[chain], ends[chain]
