"""Groups captures that were named together, so that one recording is read whole and once.

Each capture is a profile of its own, unless it is a part or a copy of another.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from explorer_db.common.cancellation import fetch_all
from explorer_db.ingestion.dedupe.duplicates import duplicates
from explorer_db.ingestion.dedupe.identity import EVENT_KEYS, id_list
from explorer_db.ingestion.loaded_trace import LoadedTrace
from explorer_db.ingestion.span_sql import RAW_FORMAT
from explorer_db.io.discovery import list_files
from explorer_db.readers.base import TraceInfo
from explorer_db.readers.detection import discover
from explorer_db.readers.neuron.empty_traces import is_empty
from explorer_db.store.selection import Selection

_COLUMNS = ("name", "kind", "path", "instance_id", "process_id", "rank", "nc_idx", "is_sampled")


def recordings_among(paths: Sequence[Path]) -> list[list[Path]]:
    """Group files by the recording that they make up, such as an NTFF and its NEFF.

    A file that holds no recording goes with one from its folder, to be reported as usual.
    """
    files = list_files(paths)
    findings = discover(files, None)
    groups = [
        [file.path for file in recording if not file.is_companion]
        for _, recording in findings.recordings
        if not is_empty(recording[0]) or recording[1:]
    ]
    groups += [[file.path] for file in findings.archives]
    by_folder = {group[0].parent: group for group in reversed(groups)}
    taken = {path for group in groups for path in group}
    for path in (file.path for file in files if not file.is_companion):
        if path not in taken:
            if path.parent not in by_folder:
                groups.append(by_folder.setdefault(path.parent, []))
            by_folder[path.parent].append(path)
    return groups


def overlapping(selection: Selection, names: Sequence[str]) -> list[list[str]]:
    """Return groups of the named profiles that must be read as one, the fullest first in each.

    A profile joins others if they hold every one of its traces in some form.
    """
    traces, owners = _traces(selection, names)
    related: dict[int, set[str]] = defaultdict(set)
    copies = set()
    pairs = [(each.trace, each.original) for each in duplicates(selection.connection, traces)]
    for copy, original in (*pairs, *_exports_beside_sources(traces)):
        if owners[copy.id] != owners[original.id] and _are_one_run(copy, original):
            related[copy.id].add(owners[original.id])
            related[original.id].add(owners[copy.id])
            copies.add(owners[copy.id])
    groups = {name: [name] for name in names}
    for name in {owners[id] for id in related}:
        own = [id for id, owner in owners.items() if owner == name]
        if all(id in related for id in own):
            for other in {other for id in own for other in related[id]}:
                merged = [each for each in names if each in {*groups[name], *groups[other]}]
                groups |= dict.fromkeys(merged, merged)
    joined = [group for name, group in groups.items() if group[1:] and group[0] == name]
    return [sorted(group, key=lambda name: name in copies) for group in joined]


def _are_one_run(copy: LoadedTrace, original: LoadedTrace) -> bool:
    """Whoever names two folders that are equal in form means two runs, as with stored profiles."""
    first, second = Path(copy.info.path), Path(original.info.path)
    is_beside = first == second or (first.is_file() and first.parent == second.parent)
    return is_beside or copy.format != original.format


def _traces(selection: Selection, names: Sequence[str]) -> tuple[list[LoadedTrace], dict[int, str]]:
    """Describe the profiles' traces as the loader knew them, and say whose each is."""
    selection.expose(["Trace", "Summary", *EVENT_KEYS])
    owners = {each.trace_id: each.profile for each in selection.traces if each.profile in names}
    query = (
        f"SELECT trace_id, format, exported_from, {', '.join(_COLUMNS)} FROM Trace "
        f"WHERE trace_id IN ({id_list(owners)}) AND kind <> 'model' ORDER BY 1"
    )
    traces = {}
    for id, format, exported_from, *values in fetch_all(selection.connection, query):
        info = TraceInfo(**dict(zip(_COLUMNS, values, strict=True)))
        traces[id] = LoadedTrace(
            id, replace(info, exported_from=tuple(exported_from or ())), format
        )
    filled = " UNION ALL ".join(f"SELECT DISTINCT trace_id, '{t}' FROM {t}" for t in EVENT_KEYS)
    for id, table in fetch_all(selection.connection, filled):
        if id in traces:
            traces[id].tables.add(table)
    return list(traces.values()), {id: owners[id] for id in traces}


def _exports_beside_sources(
    traces: Sequence[LoadedTrace],
) -> Iterable[tuple[LoadedTrace, LoadedTrace]]:
    """The vendor's system export rounds and shifts times, which an ingest of both allows for."""
    sources = defaultdict(list)
    for trace in traces:
        if trace.info.kind == "framework" or trace.format == RAW_FORMAT:
            path = Path(trace.info.path)
            sources[path.parent].append(trace)
            sources[path].append(trace)
    for trace in traces:
        if trace.info.kind == "system" and trace.format != RAW_FORMAT:
            yield from ((trace, source) for source in sources[Path(trace.info.path).parent])
