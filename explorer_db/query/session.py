"""Runs statements on a selection of traces."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.connection import track_progress
from explorer_db.common.progress import Progress, silent
from explorer_db.common.sql import words
from explorer_db.computed.base import TraceTables
from explorer_db.definitions.folders import QUERIES
from explorer_db.definitions.macros import macros_for
from explorer_db.definitions.saved import SavedQuery, find_files, read_last
from explorer_db.definitions.window import Window
from explorer_db.errors import QueryError, UsageError, warn
from explorer_db.query import hints
from explorer_db.query.computed_tables import names_in
from explorer_db.query.copy_target import replaced_by
from explorer_db.query.errors import query_errors
from explorer_db.query.lazy_views import Catalog
from explorer_db.query.macro_guard import check_macro_name
from explorer_db.query.rows import Rows
from explorer_db.query.saved_views import (
    PREFIX,
    check_no_cycle,
    references,
    table_names,
    view_select,
)
from explorer_db.query.statements import (
    Parameters,
    check_parameters,
    code,
    parameters_for,
    unterminated,
)
from explorer_db.query.untrusted import check_named
from explorer_db.query.window import check_window
from explorer_db.query.window_tables import WindowTables, chooses_execution, following
from explorer_db.store.output_guard import NO_INPUTS, check_output
from explorer_db.store.selection import Selection, TraceRef

Cursor = duckdb.DuckDBPyConnection
Runner = Callable[[str, Parameters], Rows]

_TEMPORARY = re.compile(r"\btemp(?:orary)?\s+\w+\s+(?:if\s+not\s+exists\s+)?([^\s(]+)")
_RESULT = "temp._saved_query_rows"
_POLL_SECONDS = 0.2


class Session:
    """An open selection, and the state that statements leave for later ones.

    TEMP tables and variables belong to a cursor, so one main cursor runs everything that it can.
    While it is busy, a query that needs none of that state runs on a spare one.

    `all_folders` adds to `folders` those of named queries, which no trusted query or rule reads.
    """

    is_writable = True
    """Whether statements can make tables and read files, which may change between queries."""

    def __init__(
        self,
        selection: Selection,
        progress: Progress = silent,
        folders: Sequence[Path] = (),
        named_folders: Sequence[Path] = (),
    ) -> None:
        self.folders = folders
        self.all_folders = [*folders, *named_folders]
        self.inputs = NO_INPUTS  # What COPY must not replace.
        self.traces = selection.traces
        self.complete_files = selection.complete_files
        self._selection = selection
        self._progress = progress
        self._catalog = Catalog(selection, progress)
        self._main = self._new_cursor()
        self._main_lock = threading.Lock()
        self._stateful_words = {"getvariable", "temp", "temporary", "set", "execute", "prepare"}
        self._windowed: dict[int, WindowTables] = {}
        self._closed = False

    @contextmanager
    def ad_hoc(self, sql: str, params: Parameters | None, *, spare: bool = False) -> Iterator[Rows]:
        """Run ad-hoc SQL, with hints. The rows can be fetched until the block ends.

        `spare` leaves the main cursor free, for rows that are fetched later.
        """
        params = {} if params is None else params
        with self._cursor(sql, spare) as cursor, query_errors(sql):
            statements = cursor.extract_statements(sql)
            check_parameters(statements, params)
            for query in self._prepare_views(table_names(sql), with_named=True):
                hints.empty_tables(cursor, query)
            relation = self._execute(cursor, statements, params)
            hints.engine_case(sql, params)
            if sum(trace.kind == "device" for trace in self.traces) > 1:
                hints.mixed_traces(cursor, sql)
            yield Rows(cursor, relation)

    @contextmanager
    def saved(
        self,
        query: SavedQuery,
        params: Mapping[str, object],
        remote: Callable[[SavedQuery, Mapping[str, object]], object] | None = None,
    ) -> Iterator[Rows]:
        """Run a saved query. The rows can be fetched until the block ends.

        `remote` runs one that is marked `@per_trace` on a cluster, and returns an Arrow table.
        A named query runs as ad-hoc SQL does.
        """
        values = query.bind(params)
        if query.is_named:
            check_named(query.sql)
            with self.ad_hoc(query.sql, values) as rows:
                yield replace(rows, units=query.units)
            return
        with (
            self._windowed_cursor(query.sql, query.window_in(values)) as cursor,
            query_errors(query.sql, f"Saved query {query.name}: "),
            ExitStack() as stack,
        ):
            for notice in self._check_window(cursor, query.window_in(values)):
                warn(notice)
            self._prepare_views(table_names(query.sql), (query.name,))
            if remote and query.merged_by:
                relation = cursor.from_arrow(remote(query, values))
            elif query.path.is_relative_to(QUERIES):
                relation = stack.enter_context(self._stored(cursor, query.sql, values))
            else:
                relation = self._execute(cursor, cursor.extract_statements(query.sql), values)
            self._catalog.prepare(" ".join(query.needs))
            hints.empty_tables(cursor, query)
            if params:
                hints.engine_case(query.sql, values)
            yield Rows(cursor, relation, query.units)

    @contextmanager
    def scratch(self, window: Window, *, check: bool = True) -> Iterator[Runner]:
        """Yield a runner on a new cursor, whose TEMP tables end with the block."""
        with self._windowed_cursor("", window, spare=True) as cursor:
            if check:
                self._check_window(cursor, window)

            def run(sql: str, params: Parameters) -> Rows:
                # A TEMP view can stand alone for `saved_NAME`, but cannot be put in a schema.
                self._prepare_views({n for n in table_names(sql) if not n.startswith(PREFIX)})
                return Rows(cursor, self._execute(cursor, cursor.extract_statements(sql), params))

            yield run

    @contextmanager
    def one_trace(self, trace: TraceRef, window: Window) -> Iterator[TraceTables]:
        """Show the tables of one trace to array code."""
        with (
            self._cursor("", spare=True),
            query_errors(""),
            self._catalog.computed.open(trace, window) as tables,
        ):
            yield tables

    def create_macros(self, texts: Sequence[str]) -> None:
        """Create the macros of later queries, one at a time, so that no other thread waits long."""
        with self._selection.corruption_errors(), query_errors(""):
            for macro in {each.name: each for sql in texts for each in macros_for(sql)}.values():
                self._catalog.define(macro.name)

    def uses_state(self, sql: str) -> bool:
        """Tell whether the SQL may make or read something that only the main cursor has."""
        return not self._stateful_words.isdisjoint(words(code(sql)))

    def close(self) -> None:
        """Close the selection, and every cursor with it."""
        if not self._closed:
            self._closed = True
            self._main.close()
            self._selection.close()

    def _prepare_views(
        self, names: set[str], readers: tuple[str, ...] = (), *, with_named: bool = False
    ) -> list[SavedQuery]:
        """Create the views of the saved queries with these table names, and of those they read."""
        files = find_files(self.all_folders if with_named else self.folders) if names else {}
        queries = {}
        for reference in references(names, files):
            check_no_cycle(reference.name, readers)
            query = queries[reference.name] = read_last(files[reference.name])
            chain = (*readers, query.name)
            self._prepare_views(table_names(query.sql), chain, with_named=query.is_named)
            if query.is_named:
                check_named(view_select(query))
            self._catalog.prepare_view(query, with_alias=not reference.is_qualified)
        return list(queries.values())

    def _check_window(self, cursor: Cursor, window: Mapping[str, object]) -> list[str]:
        def fetch(sql: str, params: Mapping[str, object]) -> list[tuple[Any, ...]]:
            return self._execute(cursor, cursor.extract_statements(sql), params).fetchall()

        return check_window(fetch, window)

    @contextmanager
    def _stored(
        self, cursor: Cursor, sql: str, params: Parameters
    ) -> Iterator[duckdb.DuckDBPyRelation]:
        """Run a query into a TEMP table. That binds it once, where a relation does at each step."""
        [statement] = cursor.extract_statements(sql)
        self._start(cursor, statement, params, f"CREATE OR REPLACE TEMP TABLE {_RESULT} AS ")
        try:
            yield cursor.sql(f"FROM {_RESULT}")
        finally:
            with suppress(duckdb.Error):  # The error that ended the block says more.
                cursor.execute(f"DROP TABLE {_RESULT}")

    def _execute(
        self, cursor: Cursor, statements: list[duckdb.Statement], params: Parameters
    ) -> duckdb.DuckDBPyRelation:
        if not statements:
            raise QueryError("There is no SQL statement to run.")
        for statement in statements[:-1]:
            self._start(cursor, statement, params)
        if any(statement.type == duckdb.StatementType.SELECT for statement in statements[:-1]):
            warn("Only the last statement gives rows. Run the earlier queries one at a time.")
        return self._start(cursor, statements[-1], params)

    def _start(
        self, cursor: Cursor, statement: duckdb.Statement, params: Parameters, prefix: str = ""
    ) -> duckdb.DuckDBPyRelation:
        """Bind a query, which runs when it is fetched. Any other statement runs now.

        `prefix` is SQL of ours to put before it.
        """
        if statement.type != duckdb.StatementType.SELECT:
            check_macro_name(statement.query)
            for path in replaced_by(cursor, statement, params):
                check_output(path, self.inputs)
        self._catalog.prepare(statement.query, self._windowed.get(id(cursor)))
        start = partial(
            cursor.sql, prefix + unterminated(statement), params=parameters_for(statement, params)
        )
        try:
            relation = CancellableCall(cursor, start).result()
        except duckdb.CatalogException:
            self._catalog.expose_all()
            relation = CancellableCall(cursor, start).result()
        for name in _TEMPORARY.findall(code(statement.query)) if cursor is self._main else ():
            self._stateful_words |= words(name)
        return relation

    @contextmanager
    def _cursor(self, sql: str, spare: bool = False) -> Iterator[Cursor]:
        if self._closed:
            raise UsageError("This profile is closed. Open it again with explorer_db.open().")
        with self._selection.corruption_errors(), self._free_cursor(sql, spare) as cursor:
            yield cursor

    @contextmanager
    def _windowed_cursor(self, sql: str, window: Window, spare: bool = False) -> Iterator[Cursor]:
        """The tables that follow a window are TEMP, so they need a cursor of their own."""
        if not chooses_execution(window) or not (spare or following(names_in(sql))):
            with self._cursor(sql, spare) as cursor:
                yield cursor
            return
        with self._cursor(sql, spare=True) as cursor:
            self._windowed[id(cursor)] = WindowTables(self._catalog.computed, cursor, window)
            try:
                yield cursor
            finally:
                del self._windowed[id(cursor)]

    @contextmanager
    def _free_cursor(self, sql: str, spare: bool) -> Iterator[Cursor]:
        if spare:
            with self._new_cursor() as cursor:
                yield cursor
        elif self._main_lock.acquire(blocking=self.uses_state(sql)):
            try:
                with self._reporting_progress(self._main):
                    yield self._main
            finally:
                self._main_lock.release()
        else:
            with self._new_cursor() as cursor, self._reporting_progress(cursor):
                yield cursor

    def _new_cursor(self) -> Cursor:
        cursor = self._selection.connection.cursor()
        # Otherwise a mistyped table name could resolve to one of our own Python variables.
        cursor.execute("SET python_enable_replacements = false")
        return cursor if self._progress is silent else track_progress(cursor)

    @contextmanager
    def _reporting_progress(self, cursor: Cursor) -> Iterator[None]:
        """Report the progress of whatever the cursor runs in the block."""
        if self._progress is silent:
            yield
            return
        done = threading.Event()

        def poll() -> None:
            with suppress(duckdb.Error):
                while not done.wait(_POLL_SECONDS):
                    percent = cursor.query_progress()
                    self._progress("Running the query", percent / 100 if percent > 0 else None)

        watcher = threading.Thread(target=poll, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
