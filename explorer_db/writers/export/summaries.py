"""Each trace's headline figures, as the vendor's `summary-json` and `summary-text` have them."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import duckdb

from explorer_db.common.escape import one_line
from explorer_db.errors import some, warn
from explorer_db.writers.export import target_views
from explorer_db.writers.export.targets import plan, read_traces
from explorer_db.writers.vendor.json import summary_record

_SYSTEM = """SELECT max(end_ts) - min(start_ts), count(*),
    (SELECT count(*) FROM CpuUsage), (SELECT count(*) FROM HostMemUsage) FROM SystemProfileEvents"""
_EVENTS = "SELECT name, count(*) FROM SystemProfileEvents WHERE name <> '' GROUP BY 1 ORDER BY 1"


def summaries(cursor: duckdb.DuckDBPyConnection) -> dict[str, dict[str, Any]]:
    """Return a record for each device trace, and one for the rest. The cursor has every view."""
    records, incomplete = {}, []
    for target in plan(read_traces(cursor)):
        target_views.create_views(cursor, target)
        is_device = target.kind == "device"
        if record := summary_record(cursor) if is_device else _system_record(cursor):
            names = [trace.name for trace in target.traces]
            digest = hashlib.sha256("\n".join(names).encode()).hexdigest()[:40]
            label = {"trace": names[0]} if is_device else {}
            records[f"{'n' if is_device else 's'}_{digest}"] = label | record
            incomplete += names if target_views.count_losses(cursor, target) else []
    if incomplete:
        warn(f"The summary is as incomplete as its source, for {some(incomplete)}.")
    return records


def as_text(records: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Yield the lines of `summary-text`."""
    for key, record in records.items():
        yield f"{key}\n"
        yield from _fields(record, "    ")


def _fields(record: Mapping[str, Any], indent: str) -> Iterator[str]:
    width = max(map(len, record), default=0)
    for name, value in record.items():
        if isinstance(value, dict):
            yield f"{indent}{one_line(name)}:\n"
            yield from _fields(value, indent + "    ")
        else:
            yield one_line(f"{indent}{name:{width}}  {'<nil>' if value is None else value}") + "\n"


def _system_record(cursor: duckdb.DuckDBPyConnection) -> dict[str, Any]:
    [(duration, *counts)] = cursor.execute(_SYSTEM).fetchall()
    if not any(counts):
        return {}
    kinds = (f"{kind}_Message_Count" for kind in ("Trace_Events", "Cpu_Util", "Host_Mem_Usage"))
    return {
        "total_duration_ns": duration,
        "message_count": dict(zip(kinds, counts, strict=True)),
        "event_type_count": dict(cursor.execute(_EVENTS).fetchall()),
    }
