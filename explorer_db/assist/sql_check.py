"""Refuses a model's SQL if it is plainly not a query of the profile.

This gives a model an error that it can act on. What keeps a reply harmless is the confinement
under which it is then bound and run.
"""

import logging

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from explorer_db.definitions.tables import all_tables
from explorer_db.errors import QueryError, did_you_mean
from explorer_db.query.engine_filters import wrong_case
from explorer_db.query.saved_views import PREFIX, SCHEMA

_ONE_SELECT = "Only one SELECT statement can run."


def check_sql(sql: str, saved: frozenset[str]) -> None:
    """Raise `QueryError` unless this is one SELECT on the tables, or on these saved queries."""
    statement = _parsed(sql)
    if not isinstance(statement, exp.Query) or statement.find(exp.DML, exp.DDL, exp.Into):
        raise QueryError(_ONE_SELECT)
    known = {*all_tables(), *(f"{SCHEMA}.{name}" for name in saved)}
    accepted = {name.lower() for name in (*known, *(PREFIX + name for name in saved))}
    read = _tables_read(statement)
    for name in read:
        if name.lower().removeprefix("main.") not in accepted:
            close = did_you_mean(f"{SCHEMA}.{name}" if name in saved else name, known)
            raise QueryError(f"There is no table {name}.{close}")
    if not read:
        raise QueryError("It reads no table of the profile, so its result would be made up.")
    for problem in wrong_case(sql, {}):
        raise QueryError(problem)


def _parsed(sql: str) -> object:
    if "\0" in sql:
        raise QueryError("It is not valid SQL: it has a NUL character.")
    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # It would quote the reply unescaped.
    try:
        statements = [each for each in sqlglot.parse(sql, dialect="duckdb") if each]
    except ParseError as error:
        near = f" at {error.errors[0]['highlight']!r}" if error.errors else ""
        raise QueryError(f"It is not valid SQL{near}.") from None
    except (SqlglotError, RecursionError):
        raise QueryError("It is not valid SQL.") from None
    statements = [each for each in statements if not isinstance(each, exp.Semicolon)]
    return statements[0] if len(statements) == 1 else None


def _tables_read(statement: exp.Query) -> list[str]:
    """Return the names that stand for tables, and not for the statement's own subqueries."""
    try:
        sources = [each for scope in traverse_scope(statement) for each in scope.sources.values()]
    except (SqlglotError, RecursionError) as error:
        raise QueryError(f"It is not valid SQL: {error}") from None
    own = {cte.alias.lower() for cte in statement.find_all(exp.CTE)}
    return [
        ".".join(part.name for part in source.parts)
        for source in sources
        if isinstance(source, exp.Table)
        and isinstance(source.this, exp.Identifier)
        and (source.db or source.name.lower() not in own)
    ]
