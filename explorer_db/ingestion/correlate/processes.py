"""Works out which host and process a trace is of, where its file does not say."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import duckdb

from explorer_db.ingestion.correlate.issues import not_linked
from explorer_db.ingestion.loaded_trace import LoadedTrace
from explorer_db.ingestion.span_sql import PROCESS_KEY, UNIX_NS, only, spans_of, with_spans
from explorer_db.readers.common.file_names import identity

_ProcessKey = tuple[str | None, int | None]
_PROCESS_COLUMNS = {
    "SystemProfileEvents": ("instance_id", "process_id"),
    "CpuUsage": ("instance_id",),
    "HostMemUsage": ("instance_id",),
}


@dataclass(frozen=True)
class Owner:
    """The process of a system trace, by its key `place`, in which a framework trace was taken."""

    framework: LoadedTrace
    place: int


@dataclass(frozen=True)
class _Process:
    trace_id: int
    instance_id: str | None
    process_id: int | None
    place: int
    worker_gid: int | None
    start: int | None
    end: int | None


def by_rows(connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]) -> None:
    """Fill in the host and process that a trace's name does not tell, where its rows agree."""
    by_id = {trace.id: trace for trace in traces}
    for table, columns in _PROCESS_COLUMNS.items():
        for column in columns if any(table in trace.tables for trace in traces) else ():
            agreed = connection.execute(
                f"SELECT trace_id, min({column}) FROM {table} "
                f"GROUP BY ALL HAVING min({column}) = max({column})"
            ).fetchall()
            for id, value in agreed:
                if getattr(by_id[id].info, column) is None:
                    by_id[id].info = replace(by_id[id].info, **{column: value})


def by_folder(traces: Sequence[LoadedTrace]) -> None:
    """Give each framework trace the host and process of its folder.

    A file with another pid is not believed to be the folder's if there are signs of a mix-up:
    its pid is a known process's, or the folder has the traces of several processes.
    """
    raw = {
        PurePosixPath(trace.info.path): _process_key(trace)
        for trace in traces
        if trace.traits.is_native and trace.info.kind == "system"
    }
    by_process: dict[_ProcessKey, list[LoadedTrace]] = defaultdict(list)
    for trace in with_spans(traces, "framework"):
        path = PurePosixPath(trace.info.path)
        named = identity(path.parent)
        by_process[raw.get(path.parent, (named.instance_id, named.process_id))].append(trace)
    known = {pid for _, pid in raw.values()}
    for (host, pid), candidates in by_process.items():
        is_alone = len({(each.info.process_id, each.info.rank) for each in candidates}) == 1
        for trace in candidates if host and pid else ():
            own = trace.info.process_id
            if own == pid or (is_alone and own not in known):
                trace.info = replace(trace.info, instance_id=host, process_id=pid)
            else:
                trace.info = replace(trace.info, instance_id=None)


def among_processes(
    connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]
) -> list[Owner]:
    """Find each framework trace's process among those that the system traces saw at the time."""
    frameworks, systems = with_spans(traces, "framework"), with_spans(traces, "system")
    if not (frameworks and systems):
        return []
    rows = connection.execute(
        f"SELECT trace_id, instance_id, process_id, {PROCESS_KEY}, {only('worker_gid')}, "
        f"min(start_ts), max(end_ts) FROM {spans_of(systems)} "
        "WHERE trace_event_source <> 'framework' GROUP BY trace_id, instance_id, process_id"
    ).fetchall()
    query = f"SELECT trace_id, [min(start_ts), max(end_ts)] FROM {spans_of(frameworks)} GROUP BY 1"
    extents = dict(connection.execute(query).fetchall())
    processes = [_Process(*row) for row in rows]
    ranks = {trace.id: trace.info.rank for trace in systems}
    owners = []
    for trace in frameworks:
        concurrent = [each for each in processes if _may_overlap(each, *extents[trace.id])]
        match _candidates(trace, concurrent, ranks):
            case [process]:
                trace.info = replace(
                    trace.info, instance_id=process.instance_id, process_id=process.process_id
                )
                owners.append(Owner(trace, process.place))
            case found:
                trace.report(not_linked(is_ambiguous=bool(found)))
    return owners


def share_ranks(traces: Sequence[LoadedTrace]) -> None:
    """Tell the traces of a process its rank, if those that know it agree."""
    ranks: dict[_ProcessKey, set[int]] = defaultdict(set)
    for trace in traces:
        if trace.info.rank is not None and None not in _process_key(trace):
            ranks[_process_key(trace)].add(trace.info.rank)
    for trace in traces:
        if len(agreed := ranks[_process_key(trace)]) == 1:
            trace.info = replace(trace.info, rank=min(agreed))


def _candidates(
    trace: LoadedTrace, processes: Sequence[_Process], ranks: dict[int, int | None]
) -> list[_Process]:
    """Go by pid, then by rank. A process that drives one core has that core's number as rank."""
    info = trace.info
    same_pid = [
        each
        for each in processes
        if each.process_id == info.process_id and info.instance_id in (None, each.instance_id)
    ]
    if info.instance_id or info.rank is None:
        return same_pid
    named = [each for each in same_pid or processes if ranks[each.trace_id] == info.rank]
    unnamed = [each for each in same_pid or processes if ranks[each.trace_id] is None]
    if named or len(same_pid) == 1:
        return named or unnamed
    return [each for each in unnamed if each.worker_gid == info.rank]


def _may_overlap(process: _Process, start: int | None, end: int | None) -> bool:
    """Only times on the Unix clock can show that two traces are of different runs."""
    if process.start is None or process.end is None or start is None or end is None:
        return True
    return min(start, process.start) < UNIX_NS or (start <= process.end and process.start <= end)


def _process_key(trace: LoadedTrace) -> _ProcessKey:
    return trace.info.instance_id, trace.info.process_id
