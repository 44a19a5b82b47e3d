"""The computed tables that follow a window, as TEMP tables that hide those of the default one."""

from typing import Any

import duckdb

from explorer_db.computed.registry import COMPUTED
from explorer_db.definitions.tables import all_tables
from explorer_db.definitions.views import no_rows
from explorer_db.definitions.window import Window, given
from explorer_db.query.computed_tables import ComputedTables, computed_among
from explorer_db.store.selection import TraceRef


def chooses_execution(window: Window) -> bool:
    """Tell whether a window may leave some executions out."""
    return bool(given(window).keys() - {"kernel"})


def following(names: set[str]) -> list[str]:
    """Return the tables that follow a window, of those that these lower-case names read."""
    return [name for name in computed_among(names) if COMPUTED[name].follows_window]


class WindowTables:
    """Those of one cursor."""

    def __init__(
        self, computed: ComputedTables, cursor: duckdb.DuckDBPyConnection, window: Window
    ) -> None:
        self._computed = computed
        self._cursor = cursor
        self._window = given(window)
        self._filled: set[str] = set()

    def fill(self, names: set[str]) -> set[str]:
        """Fill those that are among these lower-case names, and return the other names."""
        wanted = following(names)
        for computation in {COMPUTED[name] for name in wanted if name not in self._filled}:
            for name in computation.tables:
                self._cursor.execute(f"CREATE TEMP TABLE {name} AS {no_rows(all_tables()[name])}")
            for trace in self._computed.selection.traces:
                if trace.kind == computation.kind:
                    self._add(computation.tables, trace)
            self._filled.update(computation.tables)
        return names - {name.lower() for name in wanted}

    def _add(self, names: tuple[str, ...], trace: TraceRef) -> None:
        from explorer_db.store import computed_cache

        origin, window = self._computed.selection.origin(trace), sorted(self._window.items())
        entries = {name: computed_cache.entry(*origin, name, window) for name in names}
        made: dict[str, Any] = {name: computed_cache.read(entry) for name, entry in entries.items()}
        if any(rows is None for rows in made.values()):
            with self._computed.open(trace, self._window) as tables:
                made = dict(COMPUTED[names[0]].run(tables))
            for name, rows in made.items():
                computed_cache.write(entries[name], rows.to_reader())
        for name, rows in made.items():
            self._cursor.register("_given", rows)
            given_rows = f"SELECT *, {trace.trace_id} AS trace_id FROM _given"
            self._cursor.execute(f"INSERT INTO temp.{name} BY NAME {given_rows}")
