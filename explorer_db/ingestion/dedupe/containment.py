"""Finds traces whose events are all in another: copies, truncated copies and extracts.

A few events of each trace are looked up among all events at once, so the work grows with the
number of rows and not with the number of pairs. Only the pairs that pass are compared in full.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import duckdb

from explorer_db.common.cancellation import fetch_all
from explorer_db.ingestion.dedupe.identity import id_list
from explorer_db.ingestion.loaded_trace import EVENT_KEYS, LoadedTrace
from explorer_db.ingestion.span_sql import UNIX_NS

_PROBES = 16
_LENGTHS = "SELECT trace_id, last_hw_timestamp FROM Metadata WHERE last_hw_timestamp > 0"

# A Chrome trace that is truncated may have lost its time base, which is a whole number of seconds.
_CANDIDATES = f"""
    WITH events AS NOT MATERIALIZED (
        SELECT trace_id, {{time}} AS time, hash({{time}} % 1000000000, {{keys}}) AS key
        FROM {{table}} WHERE {{time}} IS NOT NULL AND {{is_finished}}
    ),
    probes AS (
        SELECT DISTINCT trace_id AS part, unnest(rows, recursive := true) FROM (
            SELECT trace_id, min_by({{{{'at': time, 'key': key}}}}, key, {_PROBES}) AS rows
            FROM events WHERE trace_id IN ({{parts}}) GROUP BY ALL
        )
    ),
    hits AS (
        SELECT part, trace_id AS whole, time::HUGEINT - "at" AS shift,
            count(DISTINCT ("at", key)) AS found
        FROM events JOIN probes USING (key)
        WHERE trace_id <> part AND (time = "at" OR (time >= {UNIX_NS} AND "at" < {UNIX_NS}))
        GROUP BY ALL
    )
    SELECT part, whole, shift
    FROM hits JOIN (SELECT part, count(*) AS found FROM probes GROUP BY ALL) USING (part, found)
"""


def contained(
    connection: duckdb.DuckDBPyConnection,
    traces: Sequence[LoadedTrace],
    summaries: Mapping[int, str],
) -> Iterator[tuple[LoadedTrace, LoadedTrace]]:
    """Yield each trace that a fuller one contains, with that one.

    A whole trace that has an id in `summaries` is like no other, and is not looked for. Runs can
    begin alike, so a window is never matched with a trace of another id or length.
    """
    by_id = {trace.id: trace for trace in traces}
    probed = defaultdict(list)
    for trace in traces if traces[1:] else ():
        if _event_tables(trace) and (trace.id not in summaries or trace.info.is_sampled):
            probed[_event_tables(trace)[0]].append(trace.id)
    candidates = defaultdict(list)
    lengths = dict(fetch_all(connection, _LENGTHS)) if probed else {}
    for table, parts in probed.items():
        for part, whole, shift in _candidates(connection, table, parts):
            is_other_run = any(
                part in known and known[part] != known.get(whole, known[part])
                for known in (summaries, lengths)
            )
            if whole in by_id and not is_other_run and _may_contain(by_id[whole], by_id[part]):
                candidates[part].append((whole, shift))
    involved = {*candidates, *(whole for each in candidates.values() for whole, _ in each)}
    completeness = _completeness(connection, [by_id[id] for id in involved])
    for part, wholes in sorted(candidates.items()):
        for whole, shift in sorted(wholes, key=lambda each: completeness[each[0]], reverse=True):
            if completeness[whole] > completeness[part] and not any(
                _has_missing_events(connection, table, whole, part, shift)
                for table in _event_tables(by_id[part])
            ):
                yield by_id[part], by_id[whole]
                break


def same_event(table: str, shift: int = 0) -> str:
    """Return SQL that matches a row of `part` with one of `whole`. Truncation leaves spans open."""
    time, keys = EVENT_KEYS[table]
    tests = [f"part.{time}::HUGEINT + {shift} IS NOT DISTINCT FROM whole.{time}"]
    tests += [
        f"part.{key} IS NOT DISTINCT FROM whole.{key}" for key in keys if key != "duration_ns"
    ]
    if "duration_ns" in keys:
        tests.append(
            "coalesce(part.duration_ns, whole.duration_ns, -1) = coalesce(whole.duration_ns, -1)"
        )
    return " AND ".join(tests)


def _event_tables(trace: LoadedTrace) -> list[str]:
    return [table for table in EVENT_KEYS if table in trace.tables]


def _candidates(
    connection: duckdb.DuckDBPyConnection, table: str, parts: Sequence[int]
) -> list[tuple[int, int, int]]:
    time, keys = EVENT_KEYS[table]
    query = _CANDIDATES.format(
        table=table,
        time=time,
        keys=", ".join(keys),
        parts=id_list(parts),
        is_finished="duration_ns IS NOT NULL" if "duration_ns" in keys else "true",
    )
    return fetch_all(connection, query)


def _may_contain(whole: LoadedTrace, part: LoadedTrace) -> bool:
    """Names that give different processes or cores are believed.

    The vendor's layouts store any host trace as a system trace, which says less than its source.
    """
    kinds = part.info.kind, whole.info.kind
    places = (
        (getattr(part.info, name), getattr(whole.info, name))
        for name in ("instance_id", "process_id", "rank", "nc_idx")
    )
    return (
        (kinds[0] == kinds[1] or kinds in (("system", "framework"), ("system", "monitor")))
        and whole.tables.issuperset(_event_tables(part))
        and all(a is None or b is None or a == b for a, b in places)
    )


def _completeness(
    connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]
) -> dict[int, tuple[int, ...]]:
    """Order traces by how much they say. Of two with the same events, the earlier comes first."""
    facts: Counter[int] = Counter()
    for table in {table for trace in traces for table in _event_tables(trace)}:
        time, keys = EVENT_KEYS[table]
        ends = "count(duration_ns)" if "duration_ns" in keys else "0"
        query = (
            f"SELECT trace_id, count(*) + {ends} + count(*) FILTER ({time} >= {UNIX_NS}) "
            f"FROM {table} WHERE trace_id IN ({id_list(t.id for t in traces)}) GROUP BY ALL"
        )
        facts.update(dict(fetch_all(connection, query)))
    return {
        t.id: (facts[t.id], t.info.kind != "system", not t.info.is_sampled, -t.id) for t in traces
    }


def _has_missing_events(
    connection: duckdb.DuckDBPyConnection, table: str, whole: int, part: int, shift: int
) -> bool:
    query = (
        f"SELECT 1 FROM (FROM {table} WHERE trace_id = {part}) AS part "
        f"ANTI JOIN (FROM {table} WHERE trace_id = {whole}) AS whole "
        f"ON {same_event(table, shift)} LIMIT 1"
    )
    return bool(fetch_all(connection, query))
