"""What a worker learned from a part, which is all that the client needs to join the parts."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from explorer_db.ingestion.dedupe.identity import carried_ids
from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace
from explorer_db.readers.base import TraceInfo
from explorer_db.store.paths import SUFFIX

_PROCESSES = f"SELECT DISTINCT trace_id, instance_id, process_id, worker_gid FROM {SPANS}"
_FIRSTS = f"SELECT trace_id, min(start_ts) FROM {SPANS} GROUP BY ALL"
_LOSSES = "SELECT to_json(issue) FROM IngestIssue AS issue WHERE severity <> 'info'"


@dataclass
class Facts:
    """A part's traces and issues, and its ties.

    A part must be loaded together with every other that `offers` one of its `wants`. `issues` are
    those of files that gave no trace, which the part does not hold; `losses` are its traces'.
    """

    traces: list[dict[str, Any]] = field(default_factory=list)
    issues: list[dict[str, Any]] = field(default_factory=list)
    losses: list[dict[str, Any]] = field(default_factory=list)
    offers: list[str] = field(default_factory=list)
    wants: list[str] = field(default_factory=list)
    has_executions: bool = False

    def lacks_file(self, folder: Path, key: str) -> bool:
        """Tell whether the part is still to be written. One without traces has no file."""
        return bool(self.traces) and not (folder / f"{key}{SUFFIX}").is_file()


def known_facts(folder: Path, key: str) -> Facts | None:
    """Return the facts that an earlier task left."""
    with suppress(OSError, ValueError, TypeError):
        return Facts(**json.loads((folder / f"{key}.json").read_bytes()))
    return None


def learn(
    facts: Facts,
    connection: duckdb.DuckDBPyConnection,
    traces: Sequence[LoadedTrace],
    as_read: Mapping[int, TraceInfo],
) -> None:
    """Fill in the facts of a finished part. The ties follow `joins` and `dedupe`."""
    offers: set[str] = set()
    wants: set[str] = set()
    infos = {trace.id: trace.info for trace in traces}
    shared = {f"recording {id}" for own in carried_ids(connection).values() for id in own}
    for id, host, pid, worker in connection.execute(_PROCESSES).fetchall():
        if infos[id].kind == "system":
            shared.add(f"system {host} {pid}")
            offers |= {f"pid {pid}", f"rank {worker}", f"rank {infos[id].rank}"}
    for id, first in connection.execute(_FIRSTS).fetchall():
        shared.add(f"spans {as_read[id].kind} {as_read[id].process_id} {first}")
    for id, info in infos.items():
        if info.instance_id and info.process_id and info.kind != "monitor":
            wants.add(f"system {info.instance_id} {info.process_id}")
        if info.instance_id and info.process_id:
            place = f"rank of {info.instance_id} {info.process_id}"
            (wants if info.rank is None else offers).add(place)
        if info.kind == "framework":
            pid = as_read[id].process_id
            if pid is not None and (info.instance_id is None or pid != info.process_id):
                wants.add(f"pid {pid}")
            if info.rank is not None and info.instance_id is None:
                wants.add(f"rank {info.rank}")
    for trace in traces:
        info = as_read[trace.id]
        offers |= {"any", info.kind, f"{info.kind} of {info.process_id}"}
        # Only a comparison of rows shows which recording a timeline or a fragment repeats.
        if trace.format == "perfetto" and not info.exported_from:
            wants.add("any")
        elif info.is_sampled and not trace.is_filtered and info.rank is None:
            wants.add(f"{info.kind} of {info.process_id}" if info.process_id else info.kind)
    facts.offers, facts.wants = sorted(offers | shared), sorted(wants | shared)
    facts.losses = [json.loads(text) for (text,) in connection.execute(_LOSSES).fetchall()]
    facts.has_executions = bool(connection.execute("SELECT 1 FROM Execution LIMIT 1").fetchall())
    facts.traces = [
        vars(trace.info)
        | {"id": trace.id, "has_spans": SPANS in trace.tables, "has_records": trace.has_records}
        for trace in traces
    ]
