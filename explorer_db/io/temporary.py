"""Temporary folders. Each is locked while its process lives, so a later run can delete it."""

import atexit
import os
import platform
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PREFIX = ".explorer-db-tmp-"
_LOCK = "lock"
_GRACE_S = 60  # A folder exists for a moment before it is locked.
_MAX_UNLOCKED_AGE_S = 7 * 24 * 3600  # Where there are no locks, or another machine may hold one.

_process_folders: dict[tuple[int, Path], tuple[Path, ExitStack]] = {}
_creation_lock = threading.Lock()


@contextmanager
def staging(folder: Path, *, create: bool = True) -> Iterator[Path]:
    """Give an empty hidden folder inside `folder`, after a `sweep`. `create` makes it first."""
    if create:
        folder.mkdir(parents=True, exist_ok=True)
    sweep(folder)
    owner, place = os.getpid(), Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
    try:
        with (place / _LOCK).open("wb") as lock:
            with suppress(OSError):
                _lock_file(lock)
                (place / _owner_file_name()).touch()
            (place / "work").mkdir()
            try:
                yield place / "work"
            finally:
                if os.getpid() == owner:  # The lock goes last, in case this is cut short.
                    shutil.rmtree(place / "work", ignore_errors=True)
    finally:
        if os.getpid() == owner:
            shutil.rmtree(place, ignore_errors=True)


def process_folder(folder: Path) -> Path:
    """Return this process's own temporary folder inside `folder`, which lasts until it ends."""
    key = os.getpid(), folder
    with _creation_lock:
        if key not in _process_folders or not _process_folders[key][0].is_dir():
            stack = ExitStack()
            _process_folders[key] = stack.enter_context(staging(folder)), stack
        return _process_folders[key][0]


@atexit.register
def delete_process_folders() -> None:
    """Delete the folders that `process_folder` gave."""
    for _, stack in list(_process_folders.values()):
        stack.close()


def sweep(folder: Path) -> None:
    """Delete the temporary folders of processes that have ended."""
    with suppress(OSError):
        for place in list(folder.glob(f"{_PREFIX}*")):
            with suppress(OSError):
                if _is_abandoned(place):
                    shutil.rmtree(place)


def _is_abandoned(place: Path) -> bool:
    age = time.time() - place.stat().st_mtime
    life = _MAX_UNLOCKED_AGE_S if (place / "work").exists() else _GRACE_S
    if not (place / _owner_file_name()).exists() and age < life:
        return False
    if any(place.glob("locked-*")):
        with suppress(FileNotFoundError), (place / _LOCK).open("rb+") as lock:
            _lock_file(lock)
    return True


def _owner_file_name() -> str:
    """Name the file that says who took the lock. Some shared disks keep locks to one machine."""
    return f"locked-{platform.node().encode(errors='replace').hex()[:200]}"


def _lock_file(lock: BinaryIO) -> None:
    """Lock the file, or raise OSError. Importing filelock would slow every query's start."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
