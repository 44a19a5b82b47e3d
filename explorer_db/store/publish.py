"""Puts a finished file in place in one step, and deletes it."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def publish(finished: Path, target: Path, *, replace: bool) -> None:
    """Make the file durable and read-only, and give it its name. Raises FileExistsError."""
    mode = stat.S_IMODE(finished.stat().st_mode)  # As the umask made it.
    finished.chmod(mode | stat.S_IWUSR)  # Windows syncs only a file that is open for writing.
    with finished.open("rb+") as stream:
        os.fsync(stream.fileno())
    finished.chmod(mode & 0o444)
    if replace or not target.exists():
        _wal_of(target).unlink(missing_ok=True)
    if replace:
        _make_writable(target)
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
    _make_writable(path)
    path.unlink(missing_ok=True)
    _wal_of(path).unlink(missing_ok=True)


def _rename_if_free(finished: Path, target: Path) -> None:
    try:
        os.link(finished, target)
    except FileExistsError:
        raise
    except OSError:  # The file system has no hard links.
        if target.exists():
            raise FileExistsError(target) from None
        finished.rename(target)


def _wal_of(path: Path) -> Path:
    """Someone who opened the file for writing may have left a log, which would spoil the next."""
    return path.with_name(f"{path.name}.wal")


def _make_writable(path: Path) -> None:
    if os.name == "nt" and path.exists():  # Windows will not delete a read-only file.
        path.chmod(0o644)
