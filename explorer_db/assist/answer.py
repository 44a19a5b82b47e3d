"""The answer to a question: what was run, why, and its rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape
from io import StringIO
from textwrap import indent
from typing import TYPE_CHECKING

import duckdb

from explorer_db.assist.intents import COMMANDS
from explorer_db.common.escape import printable
from explorer_db.definitions.queryfile import SavedQuery
from explorer_db.errors import UsageError, collected_warnings
from explorer_db.query.rows import Rows
from explorer_db.store.output_guard import NO_INPUTS, Inputs
from explorer_db.writers.formats import MAX_ROWS, Output, choose_format
from explorer_db.writers.rows import check_writable, write_rows

if TYPE_CHECKING:
    import pandas
    import pyarrow


@dataclass(frozen=True, repr=False, eq=False)
class Answer:
    """Either `query` names a saved query, or `sql` is what `model` wrote, or nothing answers.

    `nearest` are the saved queries most like the question, and `unmatched` its words that the
    chosen one has nothing on. `repairs` counts the times that an error went back to the model.
    `command` names the one that the question is for, such as `whatif`, if no query is.
    """

    question: str
    nearest: tuple[SavedQuery, ...]
    query: str | None = None
    unmatched: tuple[str, ...] = ()
    sql: str | None = None
    model: str | None = None
    repairs: int = 0
    command: str | None = None
    _table: pyarrow.Table | None = None
    _units: Mapping[str, str] = field(default_factory=dict)
    _inputs: Inputs = NO_INPUTS

    @property
    def is_answered(self) -> bool:
        """Whether there is a saved query or SQL for the question."""
        return self.query is not None or self.sql is not None

    @property
    def notice(self) -> str:
        """A sentence or two on how the question was taken."""
        if self.sql is not None:
            repairs = ("", " after one repair", " after two repairs")[self.repairs]
            return f"{self.model} wrote this SQL{repairs}. Check that it asks what you meant."
        if self.query is not None:
            lack = f" It says nothing of: {', '.join(self.unmatched)}." if self.unmatched else ""
            return (
                f'This is the saved query {self.query}, "{self.nearest[0].question}" '
                f"Your words chose it, but do not filter or sort it.{lack}"
            )
        if self.model is not None:
            return f"Nothing was run: {self.model} says that the tables cannot answer this."
        if self.command is not None:
            does = COMMANDS[self.command]
            return f"Nothing was run: this is for `explorer-db {self.command}`, which {does}."
        fit = "clearly answers" if self.nearest else "is about"
        return f"Nothing was run: no saved query {fit} this."

    @property
    def explanation(self) -> str:
        """The notice, then the SQL, or the nearest saved queries if nothing answers."""
        if self.sql is not None:
            return f"{self.notice}\n{indent(self.sql, '  ')}"
        if self.query is not None or not self.nearest:
            return self.notice
        width = max(len(query.name) for query in self.nearest)
        lines = (f"  {query.name:<{width}}  {query.question}" for query in self.nearest)
        return "\n".join((f"{self.notice} The nearest saved queries are:", *lines))

    @property
    def rows(self) -> pandas.DataFrame | None:
        """The result, or None if nothing was run."""
        from explorer_db.query.frames import to_frame

        if self._table is None:
            return None
        with self._rows() as rows:
            return to_frame(rows)

    def write(self, output: Output, format: str | None = None, max_rows: int = MAX_ROWS) -> None:
        """Write the result as `Profile.write_sql` does."""
        check_writable(output, self._inputs)
        with self._rows() as rows:
            write_rows(rows, output, choose_format(output, format), max_rows)

    def __repr__(self) -> str:
        shown = StringIO()
        with collected_warnings() as notices:
            if self._table is not None:
                self.write(shown)
        parts = (self.explanation, shown.getvalue().rstrip("\n"), *notices)
        return printable("\n".join(filter(None, parts)))

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    @contextmanager
    def _rows(self) -> Iterator[Rows]:
        if self._table is None:
            raise UsageError("There are no rows to write, as nothing was run.")
        with duckdb.connect(config={"threads": 1}) as cursor:
            yield Rows(cursor, cursor.from_arrow(self._table), self._units)
