"""Standard error, which carries warnings, errors and progress; and standard output, for results."""

import io
import os
import shutil
import stat
import sys
import threading
import time
import warnings
from contextlib import ExitStack, suppress
from typing import Self, TextIO, cast

from explorer_db.api.output import one_line, printable
from explorer_db.errors import ExplorerWarning, UsageError

_PROGRESS_DELAY_SECONDS = 1.0  # Work that ends sooner shows no progress.
_LOG_INTERVAL_SECONDS = 10.0  # Between plain lines, which end up in logs.
_TICK_SECONDS = 0.1
_BAR_CELLS = 20
_ERASE_LINE = "\r\x1b[K"


class Terminal:
    """While entered, it shows warnings as they are issued, and the progress of long work."""

    def __init__(self) -> None:
        self.stdout = cast(TextIO, _Stdout(self))
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._exits = ExitStack()
        self._drawn = False
        self.reset_progress()

    def __enter__(self) -> Self:
        self._exits.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", ExplorerWarning)
        warnings.showwarning = lambda message, *_, **__: self.log(one_line(f"warning: {message}"))
        threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self.hide_progress()
        self._exits.close()

    def log(self, message: str) -> None:
        """Write a line to standard error."""
        with self._lock:
            self._erase()
            self._write(printable(message) + "\n")

    def progress(self, activity: str, fraction: float | None) -> None:
        """Note how far the work has come. It is shown on the next tick."""
        self._state: tuple[str, float | None] | None = (activity, fraction)

    def reset_progress(self) -> None:
        """Begin timing a new piece of work."""
        with self._lock:
            self._state = None
            self._is_hidden = False
            self._began = time.monotonic()
            self._due = _PROGRESS_DELAY_SECONDS

    def hide_progress(self) -> None:
        """Hide the progress bar until the next `reset_progress`."""
        with self._lock:
            self._is_hidden = True
            self._erase()

    def _tick(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            with self._lock:
                elapsed = time.monotonic() - self._began
                if self._state and not self._is_hidden and elapsed >= self._due:
                    self._draw(*self._state, elapsed)

    def _draw(self, activity: str, fraction: float | None, elapsed: float) -> None:
        status = ("" if fraction is None else f"{fraction:.0%}, ") + f"{elapsed:.0f} s"
        if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
            self._write(f"{one_line(activity)}: {status}\n")
            self._due = elapsed + _LOG_INTERVAL_SECONDS
            return
        bar = "" if fraction is None else f"[{'#' * int(fraction * _BAR_CELLS):<{_BAR_CELLS}}] "
        line = f"{bar}{status}  {one_line(activity)}"
        self._write(_ERASE_LINE + line[: shutil.get_terminal_size().columns - 1])
        self._drawn = True

    def _erase(self) -> None:
        if self._drawn:
            self._write(_ERASE_LINE)
            self._drawn = False

    @staticmethod
    def _write(text: str) -> None:
        with suppress(OSError):  # Nobody is reading; the work itself should still finish.
            sys.stderr.write(text)
            sys.stderr.flush()


class _Stdout(io.TextIOBase):
    """Standard output. Writing to it stops the progress bar, which would draw over the rows."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal

    def write(self, text: str) -> int:
        if not self._is_file():
            self._terminal.hide_progress()
        try:
            count = sys.stdout.write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UsageError(f"Cannot write standard output: {error.strerror}.") from None
        return count

    def isatty(self) -> bool:
        return sys.stdout.isatty()

    def fileno(self) -> int:
        return sys.stdout.fileno()

    def _is_file(self) -> bool:
        try:
            return stat.S_ISREG(os.fstat(self.fileno()).st_mode)
        except OSError:
            return False
