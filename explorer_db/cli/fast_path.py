"""Runs simple `sql` and `run` commands without loading Typer.

Typer, with the pydantic that it imports, takes as long to start as DuckDB and a small query
together. Any other command, and every usage error, is left to it.
"""

from collections.abc import Sequence
from pathlib import Path

from explorer_db.api.output import RowFormat
from explorer_db.cli.context import Context
from explorer_db.cli.exit_codes import exit_on_error
from explorer_db.cli.terminal.console import Terminal

_TEXT_FORMATS = set(RowFormat) - {RowFormat.PARQUET}


def try_fast_path(arguments: Sequence[str]) -> bool:
    """Run `sql|run SOURCE TEXT`, with `--format` or `--workspace` at most. Tell if it ran."""
    words: list[str] = []
    format, workspace = None, None
    rest = iter(arguments)
    for argument in rest:
        if argument in ("--format", "-f") and words:
            if (format := next(rest, "")) not in _TEXT_FORMATS:
                return False
        elif argument == "--workspace" and (folder := next(rest, "")):
            workspace = Path(folder)
        elif argument.startswith("-") or not argument.isascii():
            return False
        else:
            words.append(argument)
    if len(words) != 3 or words[0] not in ("sql", "run"):
        return False
    command, source, text = words
    with (
        Terminal() as terminal,
        exit_on_error(terminal),
        Context(terminal, workspace).open(source) as profile,
    ):
        write = profile.write_sql if command == "sql" else profile.write_run
        write(text, output=terminal.stdout, format=format)
    return True
