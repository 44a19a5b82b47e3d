"""The trace that a single file holds."""

from dataclasses import asdict
from pathlib import PurePosixPath

from explorer_db.readers.base import Kind, TraceInfo
from explorer_db.readers.files import InputFile
from explorer_db.readers.naming import identity


def trace_of(file: InputFile, kind: Kind) -> TraceInfo:
    """Start a trace that is named after its file, and placed by the file's name and folders."""
    place = PurePosixPath(*PurePosixPath(file.shown).parts[-3:])
    return TraceInfo(file.trace_name, kind, file.shown, **asdict(identity(place)))
