"""Keeps a large table out of memory, like `tempfile.SpooledTemporaryFile`."""

import mmap
import tempfile
import weakref
from pathlib import Path

import pyarrow as pa

MAX_RESIDENT_BYTES = 16 << 20


class SpooledTable:
    """A table in one chunk. If it is large, it waits in a nameless file in `scratch`.

    Each `read` maps the file anew, so only the columns and rows that are used take memory, and only
    while the result is referred to.
    """

    def __init__(self, table: pa.Table, scratch: Path | None) -> None:
        self.nbytes = int(table.nbytes)
        table = table.combine_chunks()
        self._resident = table if self.nbytes <= MAX_RESIDENT_BYTES else None
        if self._resident is None:
            self._file = tempfile.TemporaryFile(dir=scratch, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            with (
                open(self._file.fileno(), "wb", closefd=False) as buffered,
                pa.ipc.new_stream(buffered, table.schema) as writer,
            ):
                writer.write_table(table)

    def read(self) -> pa.Table:
        """Return the table, without copying it."""
        if self._resident is not None:
            return self._resident
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
