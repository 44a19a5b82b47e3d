"""The tar archive in a NEFF, read in one pass. Weights are skipped, and nothing is extracted."""

import gzip
import json
import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO, Any, cast

from google.protobuf.message import DecodeError

from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.io.errors import input_errors
from explorer_db.io.files import InputFile
from explorer_db.readers.neuron.neff.header import GZIPPED, HEADER_BYTES, Header

MAX_MEMBERS = 200_000
MAX_MEMBER_BYTES = 512 << 20
MAX_JSON_BYTES = 256 << 20
MAX_KEPT_BYTES = 1 << 30
"""The size limits are on programs, JSON and debug files. Weights may be of any size."""
MAX_INFLATION, FREE_BYTES = 100, 16 << 20
"""JSON and debug files grow when parsed, so together they are also held to the NEFF's own size."""

_CHUNK = 1 << 20
_MAX_PADDING = 2 * tarfile.RECORDSIZE
_MAX_DEFLATED = 1032
"""Deflate cannot shrink data by more than this factor."""
_WANTED = re.compile(r"\.json$|\.dbg(_\w+)?$|(^|/)(PE|Activation|Pool|DVE|SP)\d*\.bin$")
_MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    DecodeError,
)
"""What reading a member raises when it is not of the expected shape."""


class _UnusableError(Exception):
    """A member is absent or too large. The message completes a sentence about it."""


@dataclass
class Archive:
    """The members that a profile needs, and what was lost in reading them."""

    shown: str
    members: dict[str, bytes] = field(default_factory=dict)
    too_large: set[str] = field(default_factory=set)
    issues: list[Issue] = field(default_factory=list)

    def names(self) -> list[str]:
        """List the members, with those that were too large to keep."""
        return sorted({*self.members, *self.too_large})

    def read(self, name: str) -> bytes:
        """Return a member. Call it within `required` or `optional`."""
        if name in self.too_large:
            raise _UnusableError("is past the size limit")
        if name not in self.members:
            raise _UnusableError("is missing")
        return self.members[name]

    def json(self, name: str) -> Any:
        """Parse a member. Call it within `required` or `optional`."""
        return json.loads(self.read(name).decode("utf-8-sig", errors="replace"))

    @contextmanager
    def required(self, name: str) -> Iterator[None]:
        """Refuse the NEFF if the block cannot make sense of a member."""
        try:
            yield
        except (_UnusableError, *_MALFORMED) as error:
            raise InputError(f"{self.shown} cannot be read: {name!r} {_cause(error)}.") from None

    @contextmanager
    def optional(self, name: str, lost: str) -> Iterator[None]:
        """Leave the block, and report what is lost, if it cannot make sense of a member."""
        try:
            yield
        except (_UnusableError, *_MALFORMED) as error:
            message = f"A member of the NEFF {_cause(error)}, so {lost} are unknown."
            self.report("neff_member_unreadable", message, name)

    def report(self, code: str, message: str, location: str | None, count: int = 1) -> None:
        """Record a loss."""
        self.issues.append(Issue(code, "warning", message, count, location, self.shown))


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, _UnusableError) else "is damaged"


class _ForwardReader:
    """A stream for `tarfile` that seeks by reading, and will not hand it a huge extended header."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _CHUNK:
            raise tarfile.ReadError("a member's name or attributes take more than 1 MiB")
        return self.take(size)

    def take(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._position += len(data)
        if len(data) < size:
            raise EOFError
        return data

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("its members overlap")
        while self._position < position:
            self.take(min(_CHUNK, position - self._position))


def read_archive(file: InputFile, header: Header) -> Archive:
    """Keep the members that describe the model."""
    archive = Archive(file.shown)
    with input_errors(file.shown), file.open() as stream:
        stream.read(HEADER_BYTES)
        payload, max_bytes = stream, header.data_size
        if header.package_version == GZIPPED:
            payload = cast("IO[bytes]", gzip.GzipFile(fileobj=stream, mode="rb"))
            max_bytes *= _MAX_DEFLATED
        members = _ForwardReader(payload)
        try:
            _keep_members(archive, members, max_bytes, header.data_size)
        except (RecursionError, ValueError):
            raise tarfile.ReadError("a member's header is damaged") from None
        # Gzip tests its checksum only at the end, which lies past the archive's padding.
        padding = payload.read(min(_CHUNK, max(max_bytes - members.tell(), 0)))
        # `tarfile` takes a header that it cannot parse for the end of the archive.
        is_unfinished = header.package_version != GZIPPED and len(padding) > _MAX_PADDING
        if padding.strip(b"\0") or is_unfinished:
            raise tarfile.ReadError("a member's header is damaged, or was never written")
    return archive


def _keep_members(archive: Archive, stream: _ForwardReader, max_bytes: int, data_size: int) -> None:
    room, parsed_room = MAX_KEPT_BYTES, FREE_BYTES + MAX_INFLATION * data_size
    with tarfile.TarFile(fileobj=cast("IO[bytes]", stream), errors="replace") as tar:
        for count, member in enumerate(tar, 1):
            if count > MAX_MEMBERS:
                raise tarfile.ReadError(f"it has more than {MAX_MEMBERS:,} members")
            if not 0 <= member.size <= max_bytes:
                raise tarfile.ReadError(f"{member.name[:200]!r} claims more bytes than it can hold")
            name = _usable_name(archive, member)
            # The tar file keeps every header that it has read.
            member.name, member.linkname, member.pax_headers = "", "", {}
            if name is None or not _WANTED.search(name):
                continue
            limit = MAX_JSON_BYTES if name.endswith(".json") else MAX_MEMBER_BYTES
            parsed = 0 if name.endswith(".bin") else member.size
            if member.size > min(limit, room) or parsed > parsed_room:
                archive.too_large.add(name)
            else:
                archive.members[name] = stream.take(member.size)
                room, parsed_room = room - member.size, parsed_room - parsed


def _usable_name(archive: Archive, member: tarfile.TarInfo) -> str | None:
    if member.isdir():
        return None
    path = PurePosixPath(member.name)
    is_odd = path.is_absolute() or ".." in path.parts or len(member.name) > 1024
    if is_odd or not member.isfile() or member.issparse():
        message = "Members of the NEFF that are badly named, or not plain files, were skipped."
        archive.report("neff_member_skipped", message, member.name[:200])
        return None
    return str(path)
