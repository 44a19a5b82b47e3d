"""What the loader knows of a trace while its profile is being written."""

from collections import Counter
from dataclasses import dataclass, field, replace

import duckdb

from explorer_db.common.issues import Issue
from explorer_db.definitions.tables import all_tables
from explorer_db.ingestion.dedupe.identity import EVENT_KEYS
from explorer_db.readers.base import TraceInfo
from explorer_db.store.layout import Link, current_columns
from explorer_db.store.views import ViewSource, rows_of

ALIAS = "_new"
"""The name under which the file being written is attached."""
SPANS = "SystemProfileEvents"


@dataclass
class LoadedTrace:
    """A trace, the tables that it has rows in, and its issues."""

    id: int
    info: TraceInfo
    format: str
    tables: set[str] = field(default_factory=set)
    links: list[Link] = field(default_factory=list)
    issues: Counter[Issue] = field(default_factory=Counter)
    epoch_offset_ns: int | None = None
    is_filtered: bool = False
    window: tuple[int | None, int | None] = (None, None)

    @property
    def has_records(self) -> bool:
        """Whether it holds anything of a run. A model, or a description of a process, does not."""
        return not self.tables.isdisjoint(("Summary", "CcOp", *EVENT_KEYS))

    def report(self, issue: Issue) -> None:
        """Add an issue, or add its count to an equal one."""
        if issue.count and issue.loses_events:
            self.info = replace(self.info, is_sampled=True)
        if issue.count:
            self.issues[replace(issue, count=1)] += issue.count

    def rows(self, table: str) -> str:
        """Return SQL for this trace's rows of a table, as they stand."""
        part = ViewSource(ALIAS, current_columns(), self.links, kept=[self.id])
        return f"({rows_of(all_tables()[table], [part])})"

    def store_linked(self, connection: duckdb.DuckDBPyConnection, table: str) -> None:
        """Copy in a table's rows from files that were left in place, to be changed here."""
        for link in [link for link in self.links if link.table == table]:
            rows = f"SELECT *, {self.id} AS trace_id FROM ({link.select})"
            connection.execute(f"INSERT INTO {ALIAS}.{table} BY NAME {rows}")
            self.links.remove(link)
