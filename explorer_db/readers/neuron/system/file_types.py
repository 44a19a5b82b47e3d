"""Tells which of a system profile's four files a file is."""

from itertools import islice
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from explorer_db.io.files import InputFile
from explorer_db.readers.neuron.system.frames import first_records

INFO, EVENTS, CPU, MEMORY = ROLES = ("trace_info.pb", "ntrace.pb", "cpu_util.pb", "host_mem.pb")

_VARINT, _FLOAT = 0, 5
_TIMESTAMP = 2
_RECORDS = 8
_EVENT_TYPES = b"\x0a\x13ntrace_inspect_type\x12"  # A string table, up to its first entry.


def file_type_of(file: InputFile) -> str | None:
    """Return the file's usual name. Its own decides if it is empty or damaged, say."""
    name = file.name.lower()
    return _by_content(file.head) or (name if name in ROLES else None)


def _by_content(head: bytes) -> str | None:
    if head[:1] in (b"\x08", b"\x10") and _EVENT_TYPES in head:
        return INFO
    fields: set[tuple[int, int]] = set()
    for record in islice(first_records(head), _RECORDS):
        try:
            found: Any = UnknownFieldSet(Empty.FromString(record))
        except DecodeError:
            return None
        if not any(f.field_number == _TIMESTAMP and _is_date(f.data) for f in found):
            return None
        fields |= {(f.field_number, f.wire_type) for f in found}
    if any(number > 3 for number, _ in fields):
        return EVENTS
    if (1, _VARINT) in fields:
        return MEMORY
    return CPU if fields & {(1, _FLOAT), (3, _VARINT)} else None


def _is_date(value: object) -> bool:
    """Unix time in nanoseconds, from 2017 to 2096."""
    return isinstance(value, int) and 15 * 10**17 < value < 4 * 10**18
