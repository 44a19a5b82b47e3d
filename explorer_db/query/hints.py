"""Warnings about SQL that runs, but probably does not mean what its author wanted."""

from collections.abc import Mapping

import duckdb

from explorer_db.common.sql import identifier, words
from explorer_db.definitions.saved import SavedQuery
from explorer_db.errors import warn
from explorer_db.query.engine_names import ENGINE_NAMES, corrected_case
from explorer_db.query.statements import Parameters, code, tables_read, text_values

_DEVICE_KINDS = frozenset({"timeline", "samples", "rollups", "hierarchy", "reference", "causal"})


def engine_case(sql: str, params: Parameters) -> None:
    """Warn where `engine` is compared with a value in the wrong case, which matches nothing."""
    named = words(sql)
    tables = [table for table in ENGINE_NAMES if table in named]
    if "engine" not in named or not tables:
        return
    pairs = params.items() if isinstance(params, Mapping) else enumerate(params, start=1)
    bound = {str(name).lower(): _texts(value) for name, value in pairs}
    values = [*text_values(sql), *(text for texts in bound.values() for text in texts)]
    if len(tables) > 1 or any(corrected_case(value, tables[0]) for value in values):
        # Only now is the parser worth loading: it takes longer than a small query.
        from explorer_db.query.engine_filters import wrong_case

        for message in dict.fromkeys(wrong_case(sql, bound)):
            warn(message)


def mixed_traces(cursor: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Warn where SQL reads the rows of several device traces as if they were one."""
    tables = tables_read(sql)
    if not tables or any(table.kind not in _DEVICE_KINDS for table in tables):
        return
    if not words(code(sql)).isdisjoint({"trace_id", "describe"}):
        return
    ids = " UNION ALL ".join(f"SELECT trace_id FROM {identifier(table.name)}" for table in tables)
    try:
        mixes = cursor.sql(f"SELECT min(trace_id) < max(trace_id) FROM ({ids})").fetchall()[0][0]
    except duckdb.BinderException:  # The name is that of the user's own table.
        return
    if mixes:
        warn(
            "This query mixes several device traces, and each counts time from its own zero. "
            "Group or join by trace_id, or choose one with --trace (trace= in Python)."
        )


def empty_tables(cursor: duckdb.DuckDBPyConnection, query: SavedQuery) -> None:
    """Say what would fill the tables that a saved query needs, if none of them has a row."""
    probes = (f"SELECT 1 FROM {identifier(table)} LIMIT 1" for table in query.needs)
    if query.needs and not any(cursor.sql(probe).fetchall() for probe in probes):
        problem = f"The query {query.name} found no rows in {' or '.join(query.needs)}."
        warn(f"{problem} {query.if_empty}".strip())


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, str)]
