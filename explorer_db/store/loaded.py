"""What the loader knows of a trace while its profile is being written."""

from collections import Counter
from dataclasses import dataclass, field, replace

from explorer_db.definitions.tables import all_tables
from explorer_db.readers.base import Issue, TraceInfo
from explorer_db.store.layout import Link, current_columns
from explorer_db.store.views import Part, rows_of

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

    def report(self, issue: Issue) -> None:
        """Add an issue, or add its count to an equal one."""
        if issue.count and issue.loses_events:
            self.info = replace(self.info, is_sampled=True)
        if issue.count:
            self.issues[replace(issue, count=1)] += issue.count

    def rows(self, table: str) -> str:
        """Return SQL for this trace's rows of a table, as they stand."""
        part = Part(ALIAS, current_columns(), self.links, kept=[self.id])
        return f"({rows_of(all_tables()[table], [part])})"
