"""Tells a fault in an input file from a fault of the machine."""

import errno
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from explorer_db.errors import InputError
from explorer_db.io.files import InputFile

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DISK_FULL_MESSAGES = ("No space left", "quota exceeded", "File too large", "Could not write")
_READ_ERRORS = (OSError, duckdb.Error, tarfile.TarError, zipfile.BadZipFile)
_BAD_PARQUET = re.compile(
    r"TProtocolException|don't know what type|Out of buffer|Parquet file is likely corrupt"
    r"|Failed to read file|Could not read enough bytes|found in Parquet file"
)
_FILE = re.compile(r'file "(.+\.parquet)"')


def is_disk_full(error: BaseException) -> bool:
    """Tell whether a write failed because the disk is full."""
    if isinstance(error, OSError):
        return error.errno in _DISK_FULL
    return isinstance(error, duckdb.Error) and any(
        word in str(error) for word in _DISK_FULL_MESSAGES
    )


def cause_of(error: BaseException) -> str:
    """Say in a line, without a full stop, why the system or a library failed."""
    if is_disk_full(error):
        return "the disk is full. Free some space, or use a folder on another disk"
    return (getattr(error, "strerror", None) or str(error).partition("\n")[0]).rstrip(".")


def corrupt_input(error: BaseException, shown: str) -> InputError | None:
    """Translate DuckDB's error for a corrupt page, which shows only once its rows are read."""
    if not isinstance(error, duckdb.Error) or not _BAD_PARQUET.search(str(error)):
        return None
    named = _FILE.search(str(error))
    where = f" in {Path(named[1]).name}" if named else ""
    return InputError(f"{shown} has damaged Parquet data{where}. Copy or export it again.")


def _read_errors() -> tuple[type[Exception], ...]:
    """Importing pyarrow is slow, and it has raised nothing unless someone has imported it."""
    invalid = getattr(sys.modules.get("pyarrow.lib"), "ArrowInvalid", None)
    return (*_READ_ERRORS, invalid) if invalid else _READ_ERRORS


@contextmanager
def input_errors(shown: str) -> Iterator[None]:
    """Turn what a bad file makes a library raise into an `InputError` that names the file."""
    try:
        yield
    except EOFError:
        raise InputError(f"{shown} is cut off: its compressed data ends early.") from None
    except (zlib.error, lzma.LZMAError, gzip.BadGzipFile):
        raise InputError(f"{shown} is damaged: its compressed data is broken.") from None
    except UnicodeError:
        raise InputError(f"{shown} is cut off or damaged: its text cannot be decoded.") from None
    except (duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException):
        raise
    except _read_errors() as error:
        if is_disk_full(error):
            raise
        if damaged := corrupt_input(error, shown):
            raise damaged from None
        raise InputError(f"{shown} cannot be read: {cause_of(error)}.") from None


def is_empty(file: InputFile) -> bool:
    """Tell whether a file has no content, compressed or not."""
    try:
        with input_errors(file.shown), file.open(counted=False) as stream:
            return not stream.read(1)
    except InputError:  # Reading it will say what is wrong.
        return False
