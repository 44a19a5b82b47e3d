"""Swaps two folders atomically, which Python has no function for."""

import ctypes
import os
from pathlib import Path

_AT_FDCWD = -100
_SWAP = 2  # RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS.


def exchange(one: Path, other: Path) -> bool:
    """Tell whether it was done. Windows and most network file systems cannot."""
    if os.name != "posix":
        return False
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _SWAP)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _SWAP)
