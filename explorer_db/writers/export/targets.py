"""Assigns traces to the files or folders of an export, and names those as the vendor does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import count, groupby
from pathlib import PurePosixPath
from typing import Any

import duckdb

SYSTEM = "system_profile"

_MAX_NAME_LENGTH = 150
_SESSION = re.compile(r"(?:^|_)session_(\d{1,18})(?!\d)")
_MODEL = re.compile(r"(?:^|_model_)(\d{1,20})(?=_instid_|_vnc_|$)")


@dataclass(frozen=True)
class TraceRow:
    """The columns of `Trace` that an export needs."""

    trace_id: int
    profile: str
    name: str
    kind: str
    path: str | None
    instance_id: str | None
    process_id: int | None
    rank: int | None
    nc_idx: int | None


@dataclass(frozen=True)
class Target:
    """A JSON file or a folder of Parquet, at `relative_path` in the output, or else the output.

    `devices` are the rows of DeviceProfileList, where they are not the traces' own.
    """

    kind: str
    traces: Sequence[TraceRow]
    relative_path: PurePosixPath | None = None
    devices: Sequence[dict[str, Any]] | None = None


def read_traces(cursor: duckdb.DuckDBPyConnection) -> list[TraceRow]:
    """Return the traces that are open."""
    columns = ", ".join(field.name for field in fields(TraceRow))
    rows = cursor.execute(f"SELECT {columns} FROM Trace ORDER BY trace_id").fetchall()
    return [TraceRow(*row) for row in rows]


def plan(traces: Sequence[TraceRow]) -> list[Target]:
    """Return the targets. Profiles are separate runs, so each of several has its own folder."""
    if len(traces) == 1:
        return [Target(traces[0].kind, traces)]
    profiles = {name: list(own) for name, own in groupby(traces, lambda trace: trace.profile)}
    taken: set[str] = set()
    return [
        target
        for name, own in profiles.items()
        for target in _profile_targets(
            own, PurePosixPath(_unique_name(name, taken) if len(profiles) > 1 else "")
        )
    ]


def _profile_targets(traces: Sequence[TraceRow], folder: PurePosixPath) -> Iterator[Target]:
    """A target for each device trace, and one that lists those and holds every process."""
    taken, devices = {SYSTEM}, []
    for trace in (trace for trace in traces if trace.kind == "device"):
        row = _device_row(trace)
        row["device_profile_name"] = _unique_name(row["device_profile_name"], taken)
        devices.append(row)
        yield Target("device", [trace], folder / row["device_profile_name"])
    others = [trace for trace in traces if trace.kind != "device"]
    yield Target("system", others, folder / SYSTEM, devices or None)


def _device_row(trace: TraceRow) -> dict[str, Any]:
    """Return the trace's row of DeviceProfileList. Its file's name tells the session or model."""
    name = trace.name.removeprefix(f"{trace.profile}/")
    stem = name.rpartition("/")[2]
    session, model = (
        match and int(match[1]) for match in (_SESSION.search(stem), _MODEL.search(stem))
    )
    scope = f"model_{model}" if session is None else f"session_{session}"
    if None not in (trace.instance_id, trace.process_id, trace.nc_idx) and (session, model) != (
        None,
        None,
    ):
        name = f"{trace.instance_id}_pid_{trace.process_id}_nc_{trace.nc_idx}_{scope}"
    elif trace.rank is not None and f"rank_{trace.rank}" not in name:
        name = f"rank_{trace.rank}_{name}"
    return {
        "device_profile_name": name,
        "instance_id": trace.instance_id,
        "process_id": trace.process_id,
        "nc_id": trace.nc_idx,
        "session_id": session,
        "model_id": model if model is not None and model < 2**63 else None,
    }


def _unique_name(wanted: str, taken: set[str]) -> str:
    """Reserve a name that stays inside its folder, is not hidden, and differs by more than case."""
    safe = re.sub(r"[^A-Za-z0-9_.-]", "_", wanted)[-_MAX_NAME_LENGTH:].strip(".") or "trace"
    names = (safe if number == 1 else f"{safe}-{number}" for number in count(1))
    name = next(name for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name
