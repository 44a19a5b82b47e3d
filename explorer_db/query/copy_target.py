"""Finds the files that a COPY statement would replace."""

from pathlib import Path

import duckdb

from explorer_db.common.sql import words
from explorer_db.query.statements import Parameters, code, parameters_for, tokens


def replaced_by(
    cursor: duckdb.DuckDBPyConnection, statement: duckdb.Statement, params: Parameters
) -> list[Path]:
    """Return the path after TO or, if that is a folder to be overwritten, each file in it."""
    if "copy" not in (named := words(code(statement.query))):
        return []
    if (target := _target(statement.query)) is None:
        return []
    if target.startswith(("(", "'", "$", "?", "e'", "E'")):
        [select] = cursor.extract_statements(f"SELECT {target}\n")
        # Of positional values, the target's is the last.
        values = params[-1:] if isinstance(params, list | tuple) and target == "?" else params
        [(target,)] = cursor.execute(select.query, parameters_for(select, values)).fetchall()
    elif target.startswith('"'):
        target = target[1 : target.rindex('"')].replace('""', '"')
    path = Path(str(target).removeprefix("file://")).expanduser()
    if not path.is_dir():
        return [path]
    return sorted(path.rglob("*")) if named & {"overwrite", "overwrite_or_ignore"} else []


def _target(sql: str) -> str | None:
    """Return the text of the expression after the TO that is outside all parentheses."""
    depth, is_copy = 0, False
    found: list[str] | None = None
    for token in tokens(sql):
        bare = code(token).strip()
        depth += (bare == "(") - (bare == ")")
        if found is not None:
            found.append(token)
            if depth == 0 and bare != "$":
                return "".join(found).strip()
        elif depth == 0 and bare == "to" and is_copy:
            found = []
        is_copy |= depth == 0 and bare == "copy"
    return None
