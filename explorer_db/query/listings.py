"""Rows that describe the database, so that listings come in every format that results do."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import duckdb

from explorer_db.common.sql import identifier
from explorer_db.query.row_counts import VIEW
from explorer_db.query.rows import Rows


def row_counts_sql(*, empty: bool = True) -> str:
    """Return the query that counts the rows of every table, with or without the empty ones.

    The count of a table that is computed on demand is NULL.
    """
    return f"""FROM {VIEW} {"" if empty else 'WHERE "rows" IS DISTINCT FROM 0'} ORDER BY name"""


@contextmanager
def listing(
    types: Mapping[str, str],
    records: Sequence[Sequence[object]],
    units: Mapping[str, str] | None = None,
) -> Iterator[Rows]:
    """Present Python records as rows. `types` has each column's name and DuckDB type, in order."""
    select = ", ".join(f"unnest(?::{kind}[]) AS {identifier(name)}" for name, kind in types.items())
    columns = [[record[at] for record in records] for at in range(len(types))]
    with duckdb.connect() as cursor:
        yield Rows(cursor, cursor.sql(f"SELECT {select}", params=columns), units or {})
