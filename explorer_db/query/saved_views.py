"""Saved queries as views, so that SQL can build on their figures: `FROM saved.engines`."""

import re
from collections.abc import Iterator

import duckdb

from explorer_db.common.sql import identifier
from explorer_db.definitions.queryfile import with_values
from explorer_db.definitions.saved import Folders, SavedQuery, find_files, read_last
from explorer_db.errors import QueryError
from explorer_db.query.statements import code, parse, unterminated

SCHEMA = "saved"
ALL_ROWS = 999_999
"""Stands in for the default of `top`, under which a sum over the view would be too small."""

_NAMED = re.compile(rf'(?<![\w.])"?{SCHEMA}"?\s*\.\s*(?:"([^"]+)"|(\w+))')


def queries_named(sql: str, folders: Folders) -> Iterator[SavedQuery]:
    """Yield the saved queries that a statement may read as views."""
    if SCHEMA not in sql.lower():
        return
    named = {quoted or bare for quoted, bare in _NAMED.findall(code(sql))}
    for name, files in find_files(folders).items() if named else ():
        if name.lower() in named:
            yield read_last(files)


def view_sql(query: SavedQuery) -> str:
    """Return the statements that make a query's view, with its parameters at their defaults."""
    has_top = any(parameter.name == "top" for parameter in query.parameters)
    statements = parse(with_values(query, query.bind({"top": ALL_ROWS} if has_top else {})))
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise QueryError(f"The query {query.name} is not one SELECT, so it cannot be a table.")
    # A view looks for names in its own schema first, where `summary` would hide the table Summary.
    body = f"_{SCHEMA}.{identifier(f'query {query.name}')}"
    return (
        f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}; CREATE SCHEMA IF NOT EXISTS _{SCHEMA};"
        f"CREATE OR REPLACE VIEW {body} AS {unterminated(statements[0])}\n;"
        f"CREATE OR REPLACE VIEW {SCHEMA}.{identifier(query.name)} AS FROM {body}"
    )
