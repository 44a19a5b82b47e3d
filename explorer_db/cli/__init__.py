"""The `explorer-db` command. Each subcommand is a call of the Python API.

Nothing here imports DuckDB until a command runs, so that `--help` is quick.
"""

import sys
from collections.abc import Sequence

from explorer_db.cli.terminal.streams import standard_streams


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    try:
        from explorer_db.cli.fast_path import try_fast_path

        with standard_streams():
            if not try_fast_path(sys.argv[1:] if arguments is None else arguments):
                from explorer_db.cli.app import app

                app(arguments, prog_name="explorer-db")
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return 130
    return 0
