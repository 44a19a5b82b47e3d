"""Runs a computation on a few given rows of one trace."""

import warnings

from explorer_db.computed.registry import COMPUTED
from tests.queries.database import execute, records

TRACE = {
    "Trace": ("name kind format", ("a", "device", "ntff")),
    "Metadata": ("instance_type", ("trn2.48xlarge",)),
}


class Given:
    """Tables are as `execute` takes them, without their trace_id."""

    def __init__(self, tables):
        self.tables = {
            name: (f"trace_id {header}", *((1, *row) for row in rows))
            for name, (header, *rows) in (TRACE | tables).items()
        }

    def rows(self, sql):
        with warnings.catch_warnings(action="ignore"):  # Of a copy, which a few rows can afford.
            return execute(sql, self.tables).to_arrow_table()


def computed(table, tables, columns):
    """Return some columns of a computed table, in order."""
    given = Given(tables)
    made = COMPUTED[table].run(given).get(table)
    if made is None:
        return []
    rows = records(execute(made, given.tables)) if isinstance(made, str) else made.to_pylist()
    return sorted((tuple(row.get(name) for name in columns.split()) for row in rows), key=_order)


def _order(row):
    return [(value is not None, value) for value in row]
