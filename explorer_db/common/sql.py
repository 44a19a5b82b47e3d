"""Quoting, for the places where DuckDB takes no bound parameter."""

import re
from collections.abc import Iterable
from pathlib import Path

from explorer_db.errors import UsageError

_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")


def identifier(name: str) -> str:
    """Quote the name of a table or column."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quote text as a value."""
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """Quote a path for a `read_*` function, which would otherwise expand it as a glob."""
    return literal(re.sub(r"([*?\[])", r"[\1]", str(path)))


def unsupported_in_path(path: Path) -> str | None:
    """Return what in a path DuckDB would refuse, or take for another path."""
    if _NOT_UTF8.search(str(path)):
        return "bytes that are not UTF-8"
    return "a backslash" if "\\" in path.as_posix() else None


def output_text(path: Path) -> str:
    """Return the path of a file that DuckDB is to write."""
    if _NOT_UTF8.search(str(path)):
        raise UsageError("Parquet cannot be written to a path with bytes that are not UTF-8.")
    return str(path)


def words(sql: str) -> set[str]:
    """Return every word of a statement in lower case: a superset of the names that it uses."""
    return set(re.findall(r"\w+", sql.lower()))


def read_parquet(paths: Iterable[Path]) -> str:
    """Return SQL that reads files, and takes no columns from folders named like `key=value`."""
    listed = ", ".join(file_literal(path.absolute()) for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false)"
