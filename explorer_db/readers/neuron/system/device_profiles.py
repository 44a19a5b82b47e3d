"""Lists the device traces that lie beside a system profile, by their names alone."""

import re
from collections.abc import Iterable

import pyarrow as pa

from explorer_db.common.arrays import texts
from explorer_db.io.discovery import is_hidden
from explorer_db.io.files import InputFile

_NAMES = (
    re.compile(r"(?P<model_id>\d{1,18})(_instid_\d+)?_vnc_(?P<nc_id>\d{1,9})"),
    re.compile(r"profile_nc_(?P<nc_id>\d{1,9})_session_(?P<session_id>\d{1,18})"),
)
_COLUMNS = ("device_profile_name", "instance_id", "process_id", "nc_id", "session_id", "model_id")


def device_profiles(
    files: Iterable[InputFile], instance_id: str | None, pid: int | None
) -> pa.Table:
    """Return the rows of DeviceProfileList for the files of a folder.

    Only a name that the runtime gives shows that a trace is of this process: a user may well
    capture another run into the same folder. An idle core leaves an empty trace, which is none.
    """
    traces = (file for file in files if file.name.lower().endswith(".ntff") and file.size)
    stems = {file.name[:-5] for file in traces if not is_hidden(file.name)}
    rows = []
    for stem in sorted(stems):
        row: dict[str, str | None] = {"device_profile_name": stem}
        for found in filter(None, (pattern.fullmatch(stem) for pattern in _NAMES)):
            row |= found.groupdict()
            row |= {"instance_id": instance_id, "process_id": str(pid) if pid else None}
        rows.append(row)
    return pa.Table.from_arrays([texts(row.get(c) for row in rows) for c in _COLUMNS], _COLUMNS)
