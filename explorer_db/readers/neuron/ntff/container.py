"""The layout of an NTFF: a version, a protobuf message, and the runs of bytes that it points at."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Program, Root, Stream
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.readers.neuron.programs import Code, Integers

VERSIONS = (4, 5, 6)
MAX_METADATA_BYTES = 1 << 30
SLICE_RECORDS = 1 << 18
RECORD_BYTES = 16
INSTRUCTION_BYTES = 64

_HEADER_BYTES = 128


@dataclass(frozen=True)
class Records:
    """A slice of a stream: each record's first 64 bits, and its time on its source's clock."""

    words: NDArray[np.uint64]
    raw_time: NDArray[np.uint64]

    def __getitem__(self, which: slice | NDArray[np.bool_] | Integers) -> "Records":
        return Records(self.words[which], self.raw_time[which])

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        """Put parts end to end."""
        empty = np.empty(0, np.uint64)
        return cls(
            np.concatenate([empty, *(part.words for part in parts)]),
            np.concatenate([empty, *(part.raw_time for part in parts)]),
        )

    @cached_property
    def a(self) -> Integers:
        """The first 32-bit word."""
        return (self.words & 0xFFFFFFFF).view(np.int64)

    @cached_property
    def b(self) -> Integers:
        """The second."""
        return (self.words >> 32).view(np.int64)

    @property
    def blank(self) -> NDArray[np.bool_]:
        """Which are all zeros, as in a file whose space was reserved and not yet written."""
        blank: NDArray[np.bool_] = self.raw_time == 0
        return blank & (self.words == 0) if blank.any() else blank


def is_ntff(file: InputFile) -> bool:
    """There is no magic number: look for a small version, a length, and a first protobuf field."""
    if file.name.lower().endswith(".ntff"):
        return True
    head = file.head
    length = int.from_bytes(head[1:9], "little")
    return (
        len(head) > _HEADER_BYTES
        and head[0] in VERSIONS
        and 0 < length <= MAX_METADATA_BYTES
        and head[_HEADER_BYTES] in b"\x0a\x12\x18\x22"
    )


def read_metadata(file: InputFile) -> tuple[int, Root, int]:
    """Return the format version, the metadata, and where the data area starts."""
    with file.open(counted=False) as stream:
        header = stream.read(_HEADER_BYTES)
        length = int.from_bytes(header[1:9], "little")
        if len(header) < _HEADER_BYTES:
            raise InputError(f"{file.shown} is {'cut off' if header else 'empty'}.")
        if not 0 < length <= MAX_METADATA_BYTES:
            raise InputError(f"{file.shown} is not an NTFF: its header gives no sensible length.")
        if header[0] not in VERSIONS:
            raise InputError(
                f"{file.shown} has NTFF version {header[0]}, and versions {VERSIONS[0]} to "
                f"{VERSIONS[-1]} can be read. {export_advice(file)}"
            )
        message = stream.read(length if file.gzipped else min(length, file.size))
    if len(message) < length:
        raise InputError(f"{file.shown} is cut off within its metadata. Copy it again.")
    try:
        return header[0], Root.FromString(message), _HEADER_BYTES + length
    except DecodeError:
        raise InputError(f"{file.shown} is damaged: its metadata cannot be parsed.") from None


def export_advice(file: InputFile) -> str:
    """Return the vendor's command that gives what we cannot decode."""
    return (
        f"For the vendor's own tables, run `neuron-explorer view -n MODEL.neff -s {file.name} "
        "--output-format parquet --output-file DIR --ingest-only`, and ingest DIR."
    )


class Container:
    """An NTFF whose runs are known to lie within it. It is read by slices, never mapped whole."""

    skipped: Integers = np.empty(0, np.int64)
    """The indexes of the executions whose records the slices leave out."""

    def __init__(self, file: InputFile, scratch: Path) -> None:
        self.file = file
        self.version, self.root, self._data_start = read_metadata(file)
        self._source = file.plain_source(scratch)
        cores = [core for node in self.root.nodes for core in node.device.cores]
        runs: list[Stream | Program] = [*self.root.streams]
        runs += [stream for core in cores for stream in core.streams]
        self._check(runs, RECORD_BYTES)
        self._check([program for core in cores for program in core.programs], INSTRUCTION_BYTES)

    def _check(self, runs: Sequence[Stream | Program], unit: int) -> None:
        room = self._source.size() - self._data_start
        needed = max((run.offset + run.size for run in runs if run.size), default=0)
        if needed > room:
            raise InputError(
                f"{self.file.shown} is cut off or damaged: its metadata points at byte "
                f"{self._data_start + needed:,} of {self._data_start + room:,}. Copy it again."
            )
        inline = [len(run.code if isinstance(run, Program) else run.records) for run in runs]
        sizes = [run.size for run in runs]
        if any(size % unit for size in sizes + inline) or sum(sizes) > room:
            raise InputError(f"{self.file.shown} is damaged: its runs overlap or have odd lengths.")

    def code(self, program: Program) -> Code:
        """Return a program's instructions."""
        data = program.code or self._read(program.offset, program.size)
        return np.frombuffer(data, np.uint8).reshape(-1, INSTRUCTION_BYTES)

    def slices(self, streams: Sequence[Stream], *, counted: bool = True) -> Iterator[Records]:
        """Yield the streams' records in order. A counted read moves the progress display."""
        step = SLICE_RECORDS * RECORD_BYTES
        for stream in streams:
            if stream.records:
                yield _records(stream.records)
            for done in range(0, stream.size, step):
                records = self.records(stream.offset + done, min(step, stream.size - done))
                if counted:
                    self.count(len(records) * RECORD_BYTES)
                yield records

    def records(self, offset: int, size: int) -> Records:
        """Return the records in a range of the data area."""
        return _records(self._read(offset, size))

    def size(self, streams: Iterable[Stream]) -> int:
        """Return the bytes that `slices` reads for some streams."""
        return sum(stream.size for stream in streams)

    def count(self, size: int) -> None:
        """Move the progress display on by so many bytes."""
        if self.file.on_read:
            self.file.on_read(size)

    def _read(self, offset: int, size: int) -> bytes:
        if not size:
            return b""
        data = self._source.read_at(self._data_start + offset, size)
        if len(data) < size:
            raise InputError(f"{self.file.shown} changed while it was being read.")
        return data


def _records(data: bytes) -> Records:
    halves = np.frombuffer(data, "<u8")
    return Records(halves[::2], halves[1::2])
