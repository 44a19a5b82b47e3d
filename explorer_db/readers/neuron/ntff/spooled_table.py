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
    while the result is referred to. Dictionaries stay in memory: rows that are taken from a column
    share its dictionary, which would keep the mapping alive.
    """

    def __init__(self, table: pa.Table, scratch: Path | None) -> None:
        self.nbytes = int(table.nbytes)
        table = table.combine_chunks()
        self._resident = table if self.nbytes <= MAX_RESIDENT_BYTES else None
        self._dictionaries: dict[int, pa.Array] = {}
        if self._resident is None:
            self._file = tempfile.TemporaryFile(dir=scratch, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._write(table)

    def read(self) -> pa.Table:
        """Return the table, without copying it."""
        if self._resident is not None:
            return self._resident
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        table = pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
        for at, values in self._dictionaries.items():
            column = pa.DictionaryArray.from_arrays(table[at].chunk(0), values, safe=False)
            table = table.set_column(at, table.field(at).name, column)
        return table

    def _write(self, table: pa.Table) -> None:
        for at, field in enumerate(table.schema):
            if pa.types.is_dictionary(field.type) and len(table):
                column = table[at].chunk(0)
                self._dictionaries[at] = column.dictionary
                table = table.set_column(at, field.name, column.indices)
        with (
            open(self._file.fileno(), "wb", closefd=False) as buffered,
            pa.ipc.new_stream(buffered, table.schema) as writer,
        ):
            writer.write_table(table)
