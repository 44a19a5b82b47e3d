"""Turns errors and signals into a short message and an exit code."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from explorer_db.cli.terminal.console import Terminal
from explorer_db.errors import ExplorerError

FAILED = 2
terminated = threading.Event()
"""Set by SIGTERM, which ends even the shell. Ctrl-C there cancels only the query."""


@contextmanager
def exit_on_error(terminal: Terminal) -> Iterator[None]:
    """Turn signals into KeyboardInterrupt, so that clean-up runs, and errors into exit codes."""
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if number == signal.SIGTERM:
            terminated.set()
        raise KeyboardInterrupt

    previous = {
        number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        # DuckDB and Arrow report an interrupt as errors of their own.
        if received or isinstance(error, KeyboardInterrupt):
            terminal.log("Cancelled.")
            raise SystemExit(128 + (received[-1] if received else signal.SIGINT)) from None
        if not isinstance(error, ExplorerError | OSError):
            raise
        if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has closed the pipe.
            raise SystemExit from None
        terminal.log(f"error: {error}")
        raise SystemExit(FAILED) from None
    finally:
        terminated.clear()
        for number, handler in previous.items():
            signal.signal(number, handler)
