"""Tells a fault in an input file from a fault of the machine."""

import errno
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from explorer_db.errors import InputError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FULL_WORDS = ("No space left", "quota exceeded", "File too large", "Could not write")
_DAMAGE = (OSError, duckdb.Error, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


def is_disk_full(error: BaseException) -> bool:
    """Tell whether a write failed for want of space."""
    if isinstance(error, OSError):
        return error.errno in _FULL
    return isinstance(error, duckdb.Error) and any(word in str(error) for word in _FULL_WORDS)


def _damage() -> tuple[type[Exception], ...]:
    """Importing pyarrow is slow, and it has raised nothing unless someone has imported it."""
    invalid = getattr(sys.modules.get("pyarrow.lib"), "ArrowInvalid", None)
    return (*_DAMAGE, invalid) if invalid else _DAMAGE


@contextmanager
def blaming(shown: str) -> Iterator[None]:
    """Turn what a bad file makes a library raise into an `InputError` that names the file."""
    try:
        yield
    except EOFError:
        raise InputError(f"{shown} is cut off: its compressed data ends early.") from None
    except UnicodeError:
        raise InputError(f"{shown} is cut off or damaged: its text cannot be decoded.") from None
    except (duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException):
        raise
    except _damage() as error:
        if is_disk_full(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{shown} cannot be read: {cause.rstrip('.')}.") from None
