"""What a computation is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from explorer_db.definitions.window import Window

if TYPE_CHECKING:
    import pyarrow as pa


class TraceTables(Protocol):
    """The tables and macros, showing one trace. `window` is empty unless it is followed."""

    window: Window

    def rows(self, sql: str) -> "pa.Table":
        """Run a query. It may read other computed tables."""


@dataclass(frozen=True)
class Computation:
    """Fills `tables` for each trace of a `kind`. A trace keeps the rows that it has stored.

    `source` is in this package: a module with `compute(trace)`, which returns rows by table, or a
    file with one SELECT. Columns are matched by name, and `trace_id` is filled in.
    """

    source: str
    tables: tuple[str, ...]
    kind: str = "device"
    follows_window: bool = False
    """Its rows depend on the window of the saved query or report that reads them."""
    only_if: str = ""
    """SQL for a cheap condition on the trace, without which the tables have no rows."""

    def run(self, trace: TraceTables) -> Mapping[str, "pa.Table | str"]:
        """Return each table's rows, or a query for them. A table that is left out has none."""
        if self.only_if and not len(trace.rows(f"SELECT 1 WHERE {self.only_if}")):
            return {}
        if self.source.endswith(".sql"):
            [table] = self.tables
            return {table: (Path(__file__).parent / self.source).read_text(encoding="utf-8")}
        rows: Mapping[str, pa.Table | str] = import_module(f"{__package__}.{self.source}").compute(
            trace
        )
        return rows
