"""Counts the rows of every table, without computing any table for the sake of its count."""

import duckdb

from explorer_db.common.sql import literal
from explorer_db.computed.registry import COMPUTED
from explorer_db.definitions.tables import all_tables
from explorer_db.query.computed_tables import ComputedTables, with_inputs
from explorer_db.store.selection import Selection
from explorer_db.store.views import rows_of

VIEW = "_row_counts"


def create_view(computed: ComputedTables) -> None:
    """Create the view of `name`, `kind` and `rows`, which is NULL for a table that is computed."""
    selection = computed.selection
    with selection.connection.cursor() as cursor:
        stored = {name.lower() for name in COMPUTED if _is_stored(cursor, selection, name)}
        unknown = {name.lower() for name in COMPUTED} - stored
        computed.fill(stored)
        selection.expose(None)
        counts = " UNION ALL ".join(
            f"SELECT {literal(name)}, {literal(table.kind)}, "
            + ("NULL::BIGINT" if unknown & with_inputs({name.lower()}) else f"count(*) FROM {name}")
            for name, table in all_tables().items()
        )
        cursor.execute(f'CREATE VIEW {VIEW} (name, kind, "rows") AS {counts}')


def _is_stored(cursor: duckdb.DuckDBPyConnection, selection: Selection, name: str) -> bool:
    """Tell whether every trace that a table could be computed for came with rows of it."""
    rows = rows_of(all_tables()[name], [file.part for file in selection.files])
    due = {(trace.trace_id,) for trace in selection.traces if trace.kind == COMPUTED[name].kind}
    return due.issubset(cursor.execute(f"SELECT DISTINCT trace_id FROM ({rows})").fetchall())
