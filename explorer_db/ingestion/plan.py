"""Turns a capture's files into a plan: a list of tasks that can be read independently."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from explorer_db.common.issues import Issue
from explorer_db.definitions.window import Window
from explorer_db.io.files import InputFile
from explorer_db.io.source import Version
from explorer_db.readers.base import Format, PartialReadError, Recording
from explorer_db.readers.detection import discover, format_named

MIN_PARTIAL_BYTES = 32 << 20
"""A smaller capture is read whole about as quickly as in part."""


@dataclass(frozen=True)
class Task:
    """One recording to read: files that are stored or refused together.

    `versions` has each file's version when the plan was made. Tasks with equal `cache_key` give
    equal rows. A task can be pickled, and its format is then looked up by name.
    """

    format: Format
    files: Recording
    versions: Sequence[Version | None]
    cache_key: object

    @property
    def size(self) -> int:
        """The bytes of its files, as stored."""
        return sum(file.size for file in self.files)

    def changed_files(self) -> Iterator[InputFile]:
        """Yield the files that have changed or gone since the plan was made."""
        for file, version in zip(self.files, self.versions, strict=True):
            if file.source.has_changed(version):
                yield file

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle, (self.format.name, self.files, self.versions, self.cache_key)


@dataclass(frozen=True)
class Plan:
    """The tasks in the order to store them, and an issue for each file that is in none."""

    tasks: Sequence[Task]
    issues: Sequence[Issue] = ()


def make_plan(files: Sequence[InputFile], scratch: Path) -> Plan:
    """Recognise the files and group them into tasks. Archives are unpacked into `scratch`."""
    found = discover(files, scratch)
    return Plan([_task(*recording) for recording in found.recordings], found.issues)


def partial_plan(files: Sequence[InputFile], window: Window) -> Plan:
    """Plan to read a window of one large recording. Raise `PartialReadError` for anything else."""
    if sum(file.size for file in files if file.source.version()) < MIN_PARTIAL_BYTES:
        raise PartialReadError("The capture is small.")
    found = discover(files, None)
    if found.archives or len(found.recordings) != 1:
        raise PartialReadError("The capture is not one recording.")
    [(format, recording)] = found.recordings
    if not (read_window := format.read_window):
        raise PartialReadError("The format is only read whole.")
    format = replace(format, read=lambda files, context: read_window(files, context, window))
    return Plan([_task(format, recording)], found.issues)


def _task(format: Format, files: Recording) -> Task:
    key = format.name, [file.cache_key() for file in files]
    return Task(format, files, [file.source.version() for file in files], key)


def _unpickle(name: str, files: Recording, versions: Sequence[Version | None], key: object) -> Task:
    return Task(format_named(name), files, versions, key)
