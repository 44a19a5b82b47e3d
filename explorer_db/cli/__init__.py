"""The `explorer-db` command. Each subcommand is a call of the Python API.

Nothing here imports DuckDB until a command runs, so that `--help` is quick.
"""

import io
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        from explorer_db.cli.shortcut import run_if_plain

        if not run_if_plain(sys.argv[1:] if arguments is None else arguments):
            from explorer_db.cli.app import app

            app(arguments, prog_name="explorer-db")
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return 130
    return 0
