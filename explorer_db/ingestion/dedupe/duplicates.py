"""Finds the traces that repeat another, by identity where there is one and else by their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import duckdb

from explorer_db.ingestion.dedupe.containment import contained
from explorer_db.ingestion.dedupe.identity import recording_ids, summary_ids
from explorer_db.ingestion.dedupe.timelines import derived_timelines
from explorer_db.ingestion.loaded_trace import EVENT_KEYS, LoadedTrace


@dataclass(frozen=True)
class Duplicate:
    """A trace, and one that holds its events: all of them, or those of the recordings in `only`."""

    trace: LoadedTrace
    original: LoadedTrace
    only: frozenset[str] | None = None


def duplicates(
    connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]
) -> list[Duplicate]:
    """Compare traces, of which the earlier is kept where two are equal.

    The connection has views of Summary, Metadata, and each table that the traces have rows in.
    """
    found: list[Duplicate] = []

    def left() -> list[LoadedTrace]:
        removed = {each.trace.id for each in found if each.only is None}
        return [trace for trace in traces if trace.id not in removed]

    if any(trace.info.exported_from for trace in traces):
        found += _by_carried_id(connection, traces)
    summaries = summary_ids(connection)
    first: dict[str, LoadedTrace] = {}
    # Windows of one recording share its summary, and each keeps the events that the others lack.
    windows = {each.trace.id for each in found if each.only}
    compared = [trace for trace in left() if trace.id not in windows]
    for trace in sorted(
        compared, key=lambda trace: (not _has_events(trace), trace.info.is_sampled)
    ):
        original = first.setdefault(summaries[trace.id], trace) if trace.id in summaries else trace
        found += [Duplicate(trace, original)] if original is not trace else []
    found += [Duplicate(*pair) for pair in derived_timelines(connection, left())]
    found += [Duplicate(*pair) for pair in contained(connection, left(), summaries)]
    return found


def _by_carried_id(
    connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]
) -> Iterator[Duplicate]:
    """Match our own exports with their sources, or else with a fuller export of those."""
    ids = recording_ids(connection, {table for trace in traces for table in trace.tables})
    exports = [trace for trace in traces if trace.info.exported_from]
    holders = {
        ids[trace.id]: trace
        for trace in reversed(traces)
        if trace.id in ids and _has_events(trace) and not trace.info.exported_from
    }
    exports.sort(key=lambda t: (_is_partial(t), -len(t.tables), t.info.nc_idx is None))
    for export in exports:
        carried = export.info.exported_from
        held = {id: holders[id] for id in carried if id in holders}
        is_window = any(each.info.exported_from and _is_partial(each) for each in held.values())
        if len(held) == len(set(carried)) and not is_window:
            yield Duplicate(export, held[carried[0]])
            continue
        yield from (Duplicate(export, holder, frozenset([id])) for id, holder in held.items())
        holders = dict.fromkeys(carried, export) | holders


def _has_events(trace: LoadedTrace) -> bool:
    return not trace.tables.isdisjoint(EVENT_KEYS)


def _is_partial(export: LoadedTrace) -> bool:
    """A timeline may be of a window."""
    return export.info.is_sampled or export.traits.is_timeline
