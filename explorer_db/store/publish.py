"""Puts a finished file in place in one step, and clears away what killed processes left."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".ingest-"
_LOCK = "lock"
_LOCKED = "locked"
_GRACE_S = 60  # A folder exists for a moment before it is locked.
_SPILL_LIFE_S = 7 * 24 * 3600


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Give a hidden folder on the same disk as `folder`, locked while this process lives."""
    folder.mkdir(parents=True, exist_ok=True)
    _sweep(folder)
    place = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
    try:
        with FileLock(place / _LOCK):
            (place / _LOCKED).touch()
            yield place
    finally:
        shutil.rmtree(place, ignore_errors=True)


def publish(finished: Path, target: Path, *, replace: bool) -> None:
    """Make the file durable and read-only, and give it its name. Raises FileExistsError."""
    with finished.open("rb+") as stream:
        os.fsync(stream.fileno())
    finished.chmod(0o444)
    if replace or not target.exists():
        _log_of(target).unlink(missing_ok=True)
    if replace:
        _unprotect(target)
        finished.replace(target)
    else:
        _rename_if_free(finished, target)
    with suppress(OSError):  # Not every system can sync a folder.
        descriptor = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def delete(path: Path) -> None:
    """Delete a profile's file. Processes that have it open go on reading it."""
    _unprotect(path)
    path.unlink(missing_ok=True)
    _log_of(path).unlink(missing_ok=True)


def _rename_if_free(finished: Path, target: Path) -> None:
    try:
        os.link(finished, target)
    except FileExistsError:
        raise
    except OSError:  # The file system has no hard links.
        if target.exists():
            raise FileExistsError(target) from None
        finished.rename(target)


def _log_of(path: Path) -> Path:
    """Someone who opened the file for writing may have left a log, which would spoil the next."""
    return path.with_name(f"{path.name}.wal")


def _unprotect(path: Path) -> None:
    if os.name == "nt" and path.exists():  # Windows will not delete a read-only file.
        path.chmod(0o644)


def _sweep(folder: Path) -> None:
    for place in [*folder.glob(f"{_PREFIX}*"), *folder.glob(".spill-*")]:
        with suppress(OSError):
            if _is_abandoned(place):
                shutil.rmtree(place)


def _is_abandoned(place: Path) -> bool:
    age = time.time() - place.stat().st_mtime
    if not place.name.startswith(_PREFIX):
        return age > _SPILL_LIFE_S
    if not (place / _LOCKED).exists() and age < _GRACE_S:
        return False
    with FileLock(place / _LOCK, timeout=0):  # Raises Timeout, an OSError, while its owner lives.
        return True
