"""What trace_info.pb says about a process."""

import json
from datetime import UTC, datetime

import pyarrow as pa
from google.protobuf.message import DecodeError

from explorer_db.codecs.protobuf.messages.system_pb2 import TraceInfo as Info
from explorer_db.common.arrays import texts
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile

MAX_INFO_BYTES = 64 << 20
SIMULATED_INSTANCE = "i-00000000000000000"

_NO_ULTRASERVER = 2**32 - 1


def read_info(file: InputFile) -> Info:
    """Parse trace_info.pb."""
    with file.open() as stream:
        data = stream.read(MAX_INFO_BYTES + 1)
    if len(data) > MAX_INFO_BYTES:
        raise InputError(f"{file.shown} is over {MAX_INFO_BYTES >> 20} MB, the most that is read.")
    try:
        info = Info.FromString(data)
    except DecodeError:
        raise InputError(f"{file.shown} is cut off or damaged: it is not valid protobuf.") from None
    if not info.pid and not info.interned_data:
        raise InputError(f"{file.shown} is empty, or does not describe a system profile.")
    if info.system_trace_total_event_count >= 2**62:
        raise InputError(f"{file.shown} is damaged: its count of events is impossible.")
    return info


def strings(info: Info, category: str) -> dict[int, str]:
    """Return one of the string tables."""
    return {
        id: text.decode(errors="replace")
        for table in info.interned_data
        if table.category == category
        for id, text in table.entries.items()
    }


def physical_cores(info: Info) -> int:
    """Return how many a logical core may have."""
    return info.logical_nc_size or (1 if info.arch <= 1 else 2)


def ultraserver(info: Info) -> dict[str, int]:
    """Return the columns that place the host in an UltraServer, if it is in one."""
    server = info.ultraserver
    if server.instance_index == _NO_ULTRASERVER or not (server.id or server.size):
        return {}
    columns = {"ultraserver_id": server.id, "ultraserver_instance_index": server.instance_index}
    return {name: value for name, value in columns.items() if value < 2**63}


def metadata(info: Info) -> pa.Table:
    """Return the row of SystemProfileMetadata."""
    host = info.host_stats
    extras = {
        "arch": info.arch,
        "data_version": info.data_version,
        "session_id": info.session_id,
        "instance_type": info.instance_type,
        "instance_hostname": info.instance_hostname,
        "instance_ip": info.instance_ip,
        "logical_nc_size": info.logical_nc_size,
        "cpu_count": host.cpu_count,
        "cpu_model": host.cpu_model,
        "host_memory_bytes": host.memory_bytes,
        "total_event_count": info.system_trace_total_event_count,
        "ultraserver_id": info.ultraserver.id,
        "ultraserver_size": info.ultraserver.size,
        "is_simulation": info.instance_id == SIMULATED_INSTANCE,
    }
    given = {name: value for name, value in extras.items() if value}
    row = {"extra_attributes_json": json.dumps(given, separators=(",", ":"), ensure_ascii=False)}
    if info.instance_type:
        row["instance_type"] = info.instance_type
    times = {"first": info.session_init_timestamp_ns, "last": info.session_close_timestamp_ns}
    for end, ns in times.items():
        if ns:
            row |= {f"{end}_ts": _date(ns), f"{end}_ts_ns": str(ns)}
    return pa.Table.from_arrays([texts([value]) for value in row.values()], list(row))


def _date(ns: int) -> str:
    """Write a time as the vendor's exporter does."""
    seconds, fraction = divmod(ns, 10**9)
    digits = f".{fraction:09}".rstrip("0").rstrip(".")
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}{digits} +0000 UTC"
