"""Refuses a macro that would replace a function which the saved queries call.

DuckDB resolves a name when a statement runs, even inside a view or another macro, and prefers the
user's macro to ours and to its own functions.
"""

import re
from functools import cache

import duckdb

from explorer_db.definitions.macros import all_macros
from explorer_db.errors import QueryError
from explorer_db.query.statements import tokens

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|\w+|.""")  # Without the space that follows.
_DEFINITION = re.compile(
    r"(?:create (?:or replace )?(?:\w+ ){0,2}?|drop )(?:macro|function) (?:table )?"
    r"(?:if (?:not )?exists )?(?:\S+ \. )*(\S+)"
)


def check_macro_name(sql: str) -> None:
    """Raise `QueryError` if the statement creates or drops a macro whose name is taken."""
    if not re.search("macro|function", sql, re.IGNORECASE):
        return
    words = (token for token in tokens(sql.lower()) if not token.startswith(("--", "/*")))
    text = " ".join(match[0] for word in words if (match := _TOKEN.match(word)))
    if not (match := _DEFINITION.match(re.sub(r"\Aexplain .*?\b(?=create |drop )", "", text))):
        return
    name = match[1].strip("\"'")
    if any(macro.name == name for macro in all_macros()):
        owner = "a macro of explorer-db"
    elif name in _duckdb_functions():
        owner = "a function of DuckDB"
    else:
        return
    raise QueryError(
        f"{name} is {owner}, and replacing it could change the results of saved queries. "
        "Give your macro another name."
    )


@cache
def _duckdb_functions() -> frozenset[str]:
    with duckdb.connect(config={"threads": 1}) as connection:
        rows = connection.sql("SELECT lower(function_name) FROM duckdb_functions()").fetchall()
    return frozenset(name for (name,) in rows)
