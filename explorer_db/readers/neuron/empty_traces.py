"""Tells the empty NTFF that an unused core leaves from a capture that failed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from explorer_db.io.errors import is_empty
from explorer_db.io.files import InputFile
from explorer_db.readers.common.file_names import Identity, identity


def failed_captures(ntffs: Sequence[InputFile], hosts: Sequence[InputFile]) -> Iterator[InputFile]:
    """Yield the empty NTFFs that nothing recorded vouches for. `hosts` are of system profiles.

    A core was unused if its process recorded something else: beside it, or anywhere in the
    capture if the file is named after a core.
    """
    recorded = [file for file in ntffs if not is_empty(file)]
    folders = {(_place(file).rank, file.folder) for file in recorded}
    processes = {_process(file) for file in (*recorded, *hosts) if not is_empty(file)}
    for file in filter(is_empty, ntffs):
        place = _place(file)
        is_unused = place.nc_idx is not None and _process(file) in processes
        if not is_unused and (place.rank, file.folder) not in folders:
            yield file


def _process(file: InputFile) -> Identity:
    return replace(_place(file), nc_idx=None)


def _place(file: InputFile) -> Identity:
    return identity(PurePosixPath(file.shown))
