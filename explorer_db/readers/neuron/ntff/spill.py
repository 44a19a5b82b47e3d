"""Keeps arrays out of memory between the passes over a stream."""

import threading
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Place = tuple[int, Sequence[tuple[np.dtype[Any], int]]]
"""Where some arrays begin, and the type and length of each."""


class Spill:
    """A temporary file of arrays, which any thread may use."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = threading.Lock()

    def write(self, *arrays: NDArray[Any]) -> Place:
        """Add contiguous arrays of one dimension."""
        with self._lock:
            offset = self._file.seek(0, 2)
            for array in arrays:
                self._file.write(array.data)
        return offset, [(array.dtype, len(array)) for array in arrays]

    def read(self, place: Place) -> list[NDArray[Any]]:
        """Return what was written there, read-only."""
        offset, shapes = place
        with self._lock:
            self._file.seek(offset)
            return [np.frombuffer(self._file.read(n * type.itemsize), type) for type, n in shapes]
