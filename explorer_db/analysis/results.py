"""The results of saved queries over one window, each worked out once."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.progress import Progress
from explorer_db.common.sql import identifier, words
from explorer_db.definitions.macros import macros_for
from explorer_db.definitions.rules import load_rules
from explorer_db.definitions.saved import RULES, SavedQuery, find_files, find_query
from explorer_db.errors import QueryError
from explorer_db.query.errors import query_errors
from explorer_db.query.rows import portable
from explorer_db.query.session import Runner, Session
from explorer_db.query.statements import code, split
from explorer_db.store.selection import UNNARROWED

if TYPE_CHECKING:
    import pyarrow

Row = dict[str, Any]
Window = Mapping[str, int | None]
Request = tuple[SavedQuery, Mapping[str, object]]
Elsewhere = Callable[[Sequence[Request], Window], list["pyarrow.Table"]]
"""Runs queries that are marked `@per_trace` on other machines, and returns the rows of each."""

_PREFIX = "saved_"
_ACROSS_RANKS = "job"  # The subject of the queries that compare ranks.
# What a report reads besides its rules, by the kinds of trace that call for it.
_SHOWN = {
    ("device",): ("time_budget", "roofline", "overlap"),
    ("system", "framework", "monitor"): ("overview", "repeats"),
}
# Such a macro depends on the window alone, which is the same for nearly every query here.
_SHARED = re.compile(r"MACRO _\w+\(from_ts, to_ts, execution\) AS TABLE")


class Results:
    """Keeps each result in a TEMP table `saved_NAME`, which is how rules read it."""

    def __init__(
        self,
        run: Runner,
        folders: Sequence[Path],
        window: Window,
        progress: Progress,
        elsewhere: Elsewhere | None = None,
        new_runner: Callable[[], Runner] | None = None,
    ) -> None:
        self.folders = folders
        self.window = window
        self._run = run
        self._progress = progress
        self._elsewhere = elsewhere
        self._new_runner = new_runner
        self._peers: Results | None = None
        self._made: set[str] = set()
        self._shadowed: set[str] = set()
        self._filled: dict[str, bool] = {}
        self._queries: dict[str, SavedQuery] = {}
        self.traces = self.fetch(
            "SELECT name, kind, rank, is_sampled, is_filtered, is_synthetic "
            "FROM Trace ORDER BY trace_id"
        )

    @property
    def has_window(self) -> bool:
        """Whether any part of the window is set, if only to 0."""
        return any(value is not None for value in self.window.values())

    def has(self, *kinds: str) -> bool:
        """Tell whether any trace is of one of these kinds."""
        return any(trace["kind"] in kinds for trace in self.traces)

    def include_peers(self) -> None:
        """Compare ranks over the whole profile, with those that a choice of traces left out."""
        if self._new_runner is None or not self._may_have_collectives:
            return
        run = self._new_runner()
        run(f"SET search_path = '{UNNARROWED},main'", {})
        peers = Results(run, self.folders, self.window, self._progress)
        if len(peers.traces) > len(self.traces):
            self._peers = peers

    def reads_peers(self, name: str) -> bool:
        """Tell whether a saved query's rows here are those of the whole profile."""
        return self._peers is not None and self.query(name).subject == _ACROSS_RANKS

    def query(self, name: str) -> SavedQuery:
        """Return the saved query of that name."""
        if name not in self._queries:
            self._queries[name] = find_query(name, self.folders)
        return self._queries[name]

    def rows(self, name: str) -> list[Row]:
        """Return the rows of a saved query, with its defaults, over the window."""
        self._keep(name)
        return self.fetch(f"FROM {identifier(_PREFIX + name)}")

    def select(self, query: SavedQuery, params: Mapping[str, object]) -> list[Row]:
        """Run a rule, or a saved query with other values than its defaults."""
        values = query.bind({**self.window_of(query), **params})
        if self._elsewhere and query.merged_by and query.subject != RULES:
            self._receive("received", self._elsewhere([(query, params)], self.window)[0])
            return self.fetch("FROM received")
        if query.subject == RULES and self._lacks_input(query):
            return []  # Planning the queries that it reads would cost more than running them.
        self._prepare(query, params)
        with query_errors(query.sql, f"{query.path}: "):
            if query.subject == RULES or len(statements := split(query.sql)) != 1:
                return self.fetch(query.sql, values)
            # DuckDB binds a SELECT twice, and this once.
            self._run(f"CREATE OR REPLACE TEMP TABLE selected AS {statements[0]}", values)
            return self.fetch("FROM selected")

    def table(self, query: SavedQuery, params: Mapping[str, object]) -> "pyarrow.Table":
        """Run a saved query, for another machine. Without a window, no macro is shared."""
        values = query.bind({**self.window_of(query), **params})
        if self.window:
            self._prepare(query, params)
        with query_errors(query.sql, f"Saved query {query.name}: "):
            return self._run(query.sql, values).converted(portable).to_arrow_table()

    def window_of(self, query: SavedQuery) -> dict[str, int | None]:
        """Return the parts of the window that are set, and that a query takes."""
        taken = {parameter.name for parameter in query.parameters}
        return {k: value for k, value in self.window.items() if k in taken and value is not None}

    def _lacks_input(self, rule: SavedQuery) -> bool:
        subjects = {self.query(name).subject for name in self._read_by(rule)}
        if "CcOp" in rule.needs and subjects == {_ACROSS_RANKS}:
            return not self._may_have_collectives
        return bool(rule.needs) and not any(map(self._is_filled, rule.needs))

    @cached_property
    def _may_have_collectives(self) -> bool:
        return bool(self.fetch("SELECT 1 WHERE _may_have_collectives()"))

    def _is_filled(self, table: str) -> bool:
        if table not in self._filled:
            self._filled[table] = bool(self.fetch(f"SELECT 1 FROM {identifier(table)} LIMIT 1"))
        return self._filled[table]

    def _keep(self, name: str) -> None:
        if name in self._made:
            return
        query = self.query(name)
        if len(statements := split(query.sql)) != 1:
            raise QueryError(f"{query.path}: A query that a report reads must be one statement.")
        if self._peers and self.reads_peers(name):
            self._receive(_PREFIX + name, self._peers.table(query, {}))
            self._made.add(name)
            return
        if self._elsewhere and query.merged_by:
            self._keep_together(self._elsewhere, name)
            return
        self._progress(f"Running {name}", None)
        self._prepare(query, {})
        with query_errors(query.sql, f"Saved query {name}: "):
            table = f"CREATE TEMP TABLE {identifier(_PREFIX + name)} AS {statements[0]}"
            self._run(table, query.bind(self.window_of(query)))
        self._made.add(name)

    def _keep_together(self, elsewhere: Elsewhere, name: str) -> None:
        """Ask at once for all that a report will read, so that each part is opened once."""
        names = {name, *(n for kinds, shown in _SHOWN.items() if self.has(*kinds) for n in shown)}
        for rule in load_rules(self.folders).values():
            names.update(self._read_by(rule.definition) if self.has(*rule.kinds) else ())
        queries = [
            query for query in map(self.query, sorted(names - self._made)) if query.merged_by
        ]
        tables = elsewhere([(query, {}) for query in queries], self.window)
        for query, table in zip(queries, tables, strict=True):
            self._receive(_PREFIX + query.name, table)
            self._made.add(query.name)

    def _receive(self, name: str, table: "pyarrow.Table") -> None:
        self._run("SELECT 1", {}).cursor.register("arrived", table)
        self._run(f"CREATE OR REPLACE TEMP TABLE {identifier(name)} AS FROM arrived", {})

    def _prepare(self, query: SavedQuery, params: Mapping[str, object]) -> None:
        """Work out the results that a rule reads, and the shared macros unless the window moves."""
        for name in self._read_by(query) if query.subject == RULES else ():
            self._keep(name)
        if any(params.get(key, value) != value for key, value in self.window.items()):
            while self._shadowed:
                self._run(f"DROP MACRO TABLE temp.{self._shadowed.pop()}", {})
            return
        for macro in macros_for(query.sql):
            if macro.name not in self._shadowed and _SHARED.search(macro.sql):
                self._share(macro.name)

    @cached_property
    def _tables(self) -> dict[str, str]:
        return {(_PREFIX + name).lower(): name for name in find_files(self.folders)}

    def _read_by(self, rule: SavedQuery) -> list[str]:
        """A word such as `saved_ns` that names no query is a column, or a mistake for DuckDB."""
        return [self._tables[word] for word in sorted(words(code(rule.sql)) & self._tables.keys())]

    def _share(self, name: str) -> None:
        """Hide a macro behind a TEMP one that gives the window's rows, whatever its arguments."""
        call = f"{name}($start_ts::BIGINT, $end_ts::BIGINT, $execution::BIGINT)"
        with query_errors(call):
            if name not in self._made:
                self._run(f"CREATE TEMP TABLE shared{name} AS FROM {call}", self.window)
                self._made.add(name)
            head = f"CREATE TEMP MACRO {name}(from_ts, to_ts, execution)"
            self._run(f"{head} AS TABLE FROM shared{name}", {})
        self._shadowed.add(name)

    def fetch(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        """Return the rows of a statement."""
        rows = self._run(sql, values or {})
        return [
            {
                n: float(v) if isinstance(v, Decimal) else v
                for n, v in zip(rows.names, record, strict=True)
            }
            for record in CancellableCall(rows.cursor, rows.relation.fetchall).result()
        ]


@contextmanager
def open_results(
    session: Session,
    folders: Sequence[Path],
    window: Window,
    progress: Progress,
    elsewhere: Elsewhere | None = None,
) -> Iterator[Results]:
    """Yield the results for a window of `start_ts`, `end_ts` and `execution`, any of them None."""
    checked: Any = find_query("engines").bind(window)
    with ExitStack() as cursors:

        def new_runner() -> Runner:
            return cursors.enter_context(session.scratch(checked))

        yield Results(new_runner(), folders, checked, progress, elsewhere, new_runner)
