"""Caches the rows of the table macros that depend only on the window, for one report or diff."""

import re

from explorer_db.definitions.macros import macros_for
from explorer_db.definitions.window import PARAMETERS, Window
from explorer_db.query.errors import query_errors
from explorer_db.query.session import Cursor, Runner

_SIGNATURE = "(from_ts, to_ts, execution, kernel_only := false, region_name := NULL)"
_CACHEABLE = re.compile(rf"MACRO _\w+{re.escape(_SIGNATURE)} AS TABLE")
_TYPED = ", ".join(f"${each.name}::{each.type}" for each in PARAMETERS.values())


class MacroCache:
    """Hides each such macro behind a TEMP one that gives the window's rows, for any arguments."""

    def __init__(self, run: Runner, cursor: Cursor, window: Window) -> None:
        self._run = run
        self._cursor = cursor  # `run` would refuse to redefine our macros.
        self._window = window
        self._stored: set[str] = set()
        self._enabled: set[str] = set()

    def enable_for(self, sql: str) -> None:
        """Cache the macros that a query over the window calls."""
        for macro in macros_for(sql):
            if macro.name not in self._enabled and _CACHEABLE.search(macro.sql):
                self._enable(macro.name)

    def disable(self) -> None:
        """Restore the real macros, for a query over another window."""
        with query_errors(""):
            while self._enabled:
                self._cursor.execute(f"DROP MACRO TABLE temp.{self._enabled.pop()}")

    def _enable(self, name: str) -> None:
        call = f"{name}({_TYPED})"
        with query_errors(call):
            if name not in self._stored:
                self._run(f"CREATE TEMP TABLE cached{name} AS FROM {call}", self._window)
                self._stored.add(name)
            head = f"CREATE TEMP MACRO {name}{_SIGNATURE}"
            self._cursor.execute(f"{head} AS TABLE FROM cached{name}")
        self._enabled.add(name)
