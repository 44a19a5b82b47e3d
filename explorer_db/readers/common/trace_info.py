"""The trace that a single file holds."""

import re
from dataclasses import asdict, replace
from pathlib import PurePosixPath

from explorer_db.io.files import InputFile
from explorer_db.readers.base import EXPORTED_FROM, Kind, TraceInfo
from explorer_db.readers.common.file_names import identity

_CARRIED = re.compile(rf'"{EXPORTED_FROM}"\s*:\s*"([0-9a-f ]*)"')


def trace_of(file: InputFile, kind: Kind) -> TraceInfo:
    """Start a trace that is named after its file, and placed by the file's name and folders."""
    place = PurePosixPath(*PurePosixPath(file.shown).parts[-3:])
    return TraceInfo(file.trace_name, kind, file.shown, **asdict(identity(place)))


def exported_trace_of(file: InputFile, kind: Kind) -> TraceInfo:
    """Do the same for a JSON export. One of ours starts with the ids of its recordings."""
    carried = _CARRIED.search(file.text_head)
    return replace(trace_of(file, kind), exported_from=tuple(carried[1].split() if carried else ()))
