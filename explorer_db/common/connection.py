"""A private DuckDB instance that keeps within a memory budget."""

from contextlib import suppress
from pathlib import Path

import duckdb

from explorer_db.common.memory import Budget


def connect(budget: Budget, spill: Path) -> duckdb.DuckDBPyConnection:
    """Open an empty database in memory. DuckDB makes `spill` when needed, and removes it."""
    connection = duckdb.connect(
        config={
            "memory_limit": f"{budget.duckdb_bytes}B",
            "threads": budget.threads,
            "temp_directory": str(spill),
            "autoinstall_known_extensions": False,
            # A low guess at a side's rows would otherwise make an ASOF join quadratic.
            "asof_loop_join_threshold": 0,
            # Hand freed memory back soon, or the process stays far above the limit.
            "allocator_flush_threshold": f"{budget.duckdb_bytes // 16}B",
            "allocator_bulk_deallocation_flush_threshold": f"{budget.duckdb_bytes // 8}B",
        }
    )
    return quiet(connection)


def quiet(cursor: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Turn off DuckDB's progress bar, which writes to standard output."""
    return _set_progress(cursor, "SET enable_progress_bar = false")


def track_progress(cursor: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Have `query_progress` tell how far a query is, where DuckDB allows that."""
    return _set_progress(
        cursor, "SET enable_progress_bar_print = false; SET enable_progress_bar = true"
    )


def _set_progress(cursor: duckdb.DuckDBPyConnection, sql: str) -> duckdb.DuckDBPyConnection:
    """In a Jupyter kernel without ipywidgets, DuckDB keeps the bar off and refuses any change."""
    with suppress(duckdb.InvalidInputException):
        cursor.execute(sql)
    return cursor
