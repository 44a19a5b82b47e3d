"""Tells the empty NTFF that an unused core leaves from a capture that failed."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from explorer_db.io.errors import is_empty
from explorer_db.io.files import InputFile
from explorer_db.readers.common.file_names import Identity, identity


def failed_captures(ntffs: Sequence[InputFile], hosts: Sequence[InputFile]) -> Iterator[InputFile]:
    """Yield the empty NTFFs that nothing recorded vouches for. `hosts` are of system profiles.

    A core was unused if its rank recorded something else: beside it, or anywhere in the capture
    if the file is named after a core.
    """
    recorded = [file for file in ntffs if not is_empty(file)]
    folders = {(_place(file).rank, file.folder) for file in recorded}
    ranks = {_place(file).rank for file in (*recorded, *hosts) if not is_empty(file)}
    for file in filter(is_empty, ntffs):
        place = _place(file)
        is_unused = place.nc_idx is not None and place.rank in ranks
        if not is_unused and (place.rank, file.folder) not in folders:
            yield file


def _place(file: InputFile) -> Identity:
    return identity(PurePosixPath(file.shown))
