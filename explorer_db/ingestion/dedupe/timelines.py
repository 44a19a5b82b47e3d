"""Recognises a timeline file that another tool made from a recording which the profile has.

It carries no identity, and its name proves nothing, since the vendor's tool gives every run's file
the same one. Its slices do: two runs never start nine events in ten on the same nanosecond.
"""

from collections.abc import Iterator, Sequence

import duckdb

from explorer_db.common.cancellation import fetch_all
from explorer_db.ingestion.dedupe.identity import id_list
from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace

_MIN_SLICES = 10
_NAMED_BY = {
    "device": ("Instruction", "opcode"),
    "system": (SPANS, "name"),
    "framework": (SPANS, "name"),
}
# The file's clock may start elsewhere. Most names' first events must agree on where.
_SHIFT = """
    SELECT own::HUGEINT - drawn AS shift
    FROM (SELECT name, min(start_ts) AS own FROM ({own}) GROUP BY name) AS originals
    JOIN (SELECT name, min(start_ts) AS drawn FROM ({drawn}) GROUP BY name) AS slices USING (name)
    GROUP BY shift QUALIFY 2 * count(*) > sum(count(*)) OVER ()
"""
# Slices of other names show what the recording keeps in other tables, such as its DMA.
_FOUND = """
    WITH own AS NOT MATERIALIZED ({own}),
    drawn AS NOT MATERIALIZED (SELECT name, TRY(start_ts + {shift}) AS start_ts FROM ({drawn}))
    SELECT (SELECT count(*) FROM drawn SEMI JOIN (SELECT DISTINCT name FROM own) USING (name)),
        (SELECT count(*) FROM drawn SEMI JOIN own USING (name, start_ts))
"""


def derived_timelines(
    connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]
) -> Iterator[tuple[LoadedTrace, LoadedTrace]]:
    """Yield each such file, with a trace whose instructions or spans are its slices."""
    recordings = list(_recordings([trace for trace in traces if not trace.traits.is_timeline]))
    for trace in traces:
        if trace.traits.is_timeline and SPANS in trace.tables and not trace.info.exported_from:
            shown = (each for each in recordings if _shows(connection, trace, each))
            if recording := next(shown, None):
                yield trace, recording[0]


def _shows(
    connection: duckdb.DuckDBPyConnection, trace: LoadedTrace, recording: Sequence[LoadedTrace]
) -> bool:
    """A window has other first events, so it is recognised only on the recording's own clock."""
    drawn = _events([trace], SPANS, "name")
    own = _events(recording, *_NAMED_BY[recording[0].info.kind])
    shifts = {
        0,
        *(shift for (shift,) in fetch_all(connection, _SHIFT.format(own=own, drawn=drawn))),
    }
    for shift in shifts:
        [(named, found)] = fetch_all(connection, _FOUND.format(own=own, drawn=drawn, shift=shift))
        if found >= max(_MIN_SLICES, 0.9 * named):
            return True
    return False


def _recordings(traces: Sequence[LoadedTrace]) -> Iterator[list[LoadedTrace]]:
    """One file may show each core of a device's profile, or each process of a system profile."""
    for kind, (table, _) in _NAMED_BY.items():
        by_path: dict[str, list[LoadedTrace]] = {}
        for trace in traces:
            if trace.info.kind == kind and table in trace.tables:
                by_path.setdefault(trace.info.path, []).append(trace)
        yield from by_path.values()
        if len(by_path) > 1:
            yield [trace for own in by_path.values() for trace in own]


def _events(traces: Sequence[LoadedTrace], table: str, name: str) -> str:
    return (
        f"SELECT lower({name}) AS name, start_ts FROM {table} "
        f"WHERE trace_id IN ({id_list(trace.id for trace in traces)}) "
        f"AND {name} IS NOT NULL AND start_ts IS NOT NULL"
    )
