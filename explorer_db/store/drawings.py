"""Recognises a Perfetto file that was made from a recording which the profile already has.

Its name proves nothing, since the vendor's tool gives every run's file the same one. Its slices
do: two runs never start nine events in ten on the same nanosecond.
"""

from collections.abc import Iterator, Sequence

import duckdb

from explorer_db.store.loaded import SPANS, LoadedTrace

_LEAST_SLICES = 10
_NAMED_BY = {"device": ("Instruction", "opcode"), "system": (SPANS, "name")}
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


def drawn_from(
    connection: duckdb.DuckDBPyConnection, trace: LoadedTrace, others: Sequence[LoadedTrace]
) -> LoadedTrace | None:
    """Return a trace whose instructions or runtime events are this one's slices."""
    if trace.format != "perfetto" or SPANS not in trace.tables:
        return None
    drawn = _events(trace, SPANS, "name")
    for recording in _recordings(others):
        own = " UNION ALL ".join(_events(one, *_NAMED_BY[one.info.kind]) for one in recording)
        for (shift,) in connection.execute(_SHIFT.format(own=own, drawn=drawn)).fetchall():
            query = _FOUND.format(own=own, drawn=drawn, shift=shift)
            [(named, found)] = connection.execute(query).fetchall()
            if found >= max(_LEAST_SLICES, 0.9 * named):
                return recording[0]
    return None


def _recordings(traces: Sequence[LoadedTrace]) -> Iterator[list[LoadedTrace]]:
    """One file may show each core of a device's profile, or each process of a system profile."""
    for kind, (table, _) in _NAMED_BY.items():
        own = [trace for trace in traces if trace.info.kind == kind and table in trace.tables]
        paths = dict.fromkeys(trace.info.path for trace in own)
        yield from ([trace for trace in own if trace.info.path == path] for path in paths)
        if len(paths) > 1:
            yield own


def _events(trace: LoadedTrace, table: str, name: str) -> str:
    return (
        f"SELECT lower({name}) AS name, start_ts FROM {trace.rows(table)} "
        f"WHERE {name} IS NOT NULL AND start_ts IS NOT NULL"
    )
