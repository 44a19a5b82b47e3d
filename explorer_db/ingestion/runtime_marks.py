"""Marks the runtime's instructions in exports, which shows only once a trace's rows are all in."""

from collections.abc import Sequence

import duckdb

from explorer_db.definitions.operand_text.row_values import FIRST_HASHED_ID
from explorer_db.ingestion.loaded_trace import ALIAS, LoadedTrace


def mark_runtime(connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]) -> None:
    """Where some instructions have a place in the compiler's program, mark those without."""
    if any("Instruction" in trace.tables for trace in traces):
        table, is_text = f"{ALIAS}.main.Instruction", f"static_id >= {FIRST_HASHED_ID}"
        linked = f"SELECT trace_id FROM {table} WHERE {is_text} AND compiler_pc IS NOT NULL"
        connection.execute(
            f"UPDATE {table} SET is_runtime = true "
            f"WHERE {is_text} AND is_runtime IS NULL AND trace_id IN ({linked})"
        )
