"""The results of saved queries over one window, each worked out once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from explorer_db.cancelling import Job
from explorer_db.definitions.macros import macros_for
from explorer_db.definitions.saved import RULES, SavedQuery, find_query
from explorer_db.errors import QueryError
from explorer_db.progress import Progress
from explorer_db.query.failures import explained
from explorer_db.query.session import Runner, Session
from explorer_db.query.statements import code, split
from explorer_db.sqltext import identifier, words

Row = dict[str, Any]
Window = Mapping[str, int | None]

_PREFIX = "saved_"
# Such a macro depends on the window alone, which is the same for every query here.
_SHARED = re.compile(r"MACRO _\w+\(from_ts, to_ts, execution\) AS TABLE")


class Results:
    """Keeps each result in a TEMP table `saved_NAME`, which is how rules read it."""

    def __init__(
        self, run: Runner, folders: Sequence[Path], window: Window, progress: Progress
    ) -> None:
        self.folders = folders
        self.window = window
        self._run = run
        self._progress = progress
        self._made: set[str] = set()
        self._queries: dict[str, SavedQuery] = {}
        self.traces = self._fetch(
            "SELECT name, kind, rank, is_sampled, is_filtered, is_synthetic "
            "FROM Trace ORDER BY trace_id",
            {},
        )

    def has(self, *kinds: str) -> bool:
        """Tell whether any trace is of one of these kinds."""
        return any(trace["kind"] in kinds for trace in self.traces)

    def query(self, name: str) -> SavedQuery:
        """Return the saved query of that name."""
        if name not in self._queries:
            self._queries[name] = find_query(name, self.folders)
        return self._queries[name]

    def rows(self, name: str) -> list[Row]:
        """Return the rows of a saved query, with its defaults, over the window."""
        self._keep(name)
        return self._fetch(f"FROM {identifier(_PREFIX + name)}", {})

    def select(self, query: SavedQuery, params: Mapping[str, object]) -> list[Row]:
        """Run a rule, or a saved query with other values than its defaults."""
        values = query.bind({**self.window_of(query), **params})
        filled = (self._fetch(f"SELECT 1 FROM {identifier(t)} LIMIT 1", {}) for t in query.needs)
        if query.subject == RULES and query.needs and not any(filled):
            return []  # Planning the queries that it reads would cost more than running them.
        self._prepare(query)
        with explained(query.sql, f"{query.path}: "):
            return self._fetch(query.sql, values)

    def window_of(self, query: SavedQuery) -> dict[str, int | None]:
        """Return the parts of the window that are set, and that a query takes."""
        taken = {parameter.name for parameter in query.parameters}
        return {k: value for k, value in self.window.items() if k in taken and value is not None}

    def _keep(self, name: str) -> None:
        if name in self._made:
            return
        query = self.query(name)
        if len(statements := split(query.sql)) != 1:
            raise QueryError(f"{query.path}: A query that a report reads must be one statement.")
        self._progress(f"Running {name}", None)
        self._prepare(query)
        with explained(query.sql, f"Saved query {name}: "):
            table = f"CREATE TEMP TABLE {identifier(_PREFIX + name)} AS {statements[0]}"
            self._run(table, query.bind(self.window_of(query)))
        self._made.add(name)

    def _prepare(self, query: SavedQuery) -> None:
        """Work out the shared macros, under TEMP macros of the same names, and results read."""
        for macro in macros_for(query.sql):
            if macro.name not in self._made and _SHARED.search(macro.sql):
                call = f"{macro.name}($start_ts::BIGINT, $end_ts::BIGINT, $execution::BIGINT)"
                with explained(call):
                    self._run(f"CREATE TEMP TABLE shared{macro.name} AS FROM {call}", self.window)
                    head = f"CREATE TEMP MACRO {macro.name}(from_ts, to_ts, execution)"
                    self._run(f"{head} AS TABLE FROM shared{macro.name}", {})
                self._made.add(macro.name)
        for word in sorted(words(code(query.sql))):
            if word.startswith(_PREFIX) and query.subject == RULES:
                self._keep(word.removeprefix(_PREFIX))

    def _fetch(self, sql: str, values: Mapping[str, object]) -> list[Row]:
        rows = self._run(sql, values)
        return [
            {
                n: float(v) if isinstance(v, Decimal) else v
                for n, v in zip(rows.names, record, strict=True)
            }
            for record in Job(rows.cursor, rows.relation.fetchall).result()
        ]


@contextmanager
def open_results(
    session: Session, folders: Sequence[Path], window: Window, progress: Progress
) -> Iterator[Results]:
    """Yield the results for a window of `start_ts`, `end_ts` and `execution`, any of them None."""
    checked: Any = find_query("engines").bind(window)
    with session.scratch(checked) as run:
        yield Results(run, folders, checked, progress)
