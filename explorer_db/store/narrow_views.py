"""Gives a finished file a view of each table that it stores narrow, for stock DuckDB.

We never read these views, as a file's author could have changed them.
"""

from collections.abc import Iterator

import duckdb

from explorer_db.common.sql import identifier, literal
from explorer_db.definitions.narrow import KEY, NARROW_TABLES, NarrowTable
from explorer_db.definitions.tables import all_tables
from explorer_db.definitions.views import narrow_rows


def write_views(
    connection: duckdb.DuckDBPyConnection, alias: str, *, described: bool
) -> dict[str, list[str]]:
    """Put the views in the tables' places. Return the columns of the tables that they read."""
    query = f"SELECT table_name FROM duckdb_tables() WHERE database_name = {literal(alias)}"
    present = {name for (name,) in connection.execute(query).fetchall()}
    columns: dict[str, list[str]] = {}
    statements = []
    for narrow in (each for each in NARROW_TABLES.values() if each.events in present):
        name, rows = narrow.name, narrow_rows(narrow, "")
        columns |= {half: list(types) for half, types in narrow.stored_types.items()}
        if connection.execute(f"SELECT 1 FROM {alias}.{name} LIMIT 1").fetchall():
            statements.append(f"ALTER TABLE {name} RENAME TO {narrow.wide}")
            columns[narrow.wide] = list(all_tables()[name].types)
            rows = f"FROM {narrow.wide} UNION ALL {rows}"
        else:
            statements.append(f"DROP TABLE {name}")
        statements.append(f"CREATE VIEW {name} AS {rows}")
        statements += _comments(narrow) if described else ()
    if statements:
        with connection.cursor() as cursor:
            cursor.execute("; ".join([f"USE {alias}", "BEGIN", *statements, "COMMIT"]))
    return columns


def _comments(narrow: NarrowTable) -> Iterator[str]:
    table = all_tables()[narrow.name]
    yield f"COMMENT ON VIEW {table.name} IS {literal(table.description)}"
    for column in table.columns:
        text = f"[{column.unit}] {column.description}" if column.unit else column.description
        yield f"COMMENT ON COLUMN {table.name}.{identifier(column.name)} IS {literal(text)}"
    for half in narrow.stored_types:
        text = f"Half of the view {table.name}, which joins it by {KEY}. Query the view."
        yield f"COMMENT ON TABLE {half} IS {literal(text)}"
