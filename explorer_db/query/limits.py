"""The limits of a confined profile, and the cancellation of its queries."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

import duckdb

from explorer_db.common.memory import parse_size
from explorer_db.errors import StoppedError, UsageError

POLL_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits of one query, report or diff.

    `time_limit` is in seconds. `spill` is the disk that queries may use once past `memory_limit`.
    """

    time_limit: float = 30
    rows: int = 100_000
    spill: str | int = "4GB"

    def __post_init__(self) -> None:
        if not (self.time_limit > 0 and 0 < self.rows < 2**62 and self.spill_bytes >= 0):
            raise UsageError("The limits of time and rows must be above 0.")

    @property
    def spill_bytes(self) -> int:
        """`spill` as a number."""
        return parse_size(self.spill, "The limit of spill")


class Cancellation:
    """Stops what confined profiles begin inside its `with` block: on `cancel`, or in time.

    `time_limit` is in seconds.
    """

    def __init__(self, time_limit: float | None = None) -> None:
        self._seconds = time_limit
        self._started = time.monotonic()
        self._is_cancelled = False

    def cancel(self) -> None:
        """Stop the work. Any thread may call this, before the work begins too."""
        self._is_cancelled = True

    def reason(self) -> StoppedError | None:
        """Return the error for work that has to stop, or None while it may go on."""
        if self._is_cancelled:
            return StoppedError("The query was cancelled.")
        if self._seconds is not None and time.monotonic() - self._started >= self._seconds:
            message = f"The time limit of {self._seconds:g} s ran out. Narrow the query or window."
            return StoppedError(message, timed_out=True)
        return None

    def __enter__(self) -> Self:
        _active.set((*_active.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _active.set(_active.get()[:-1])


_active: ContextVar[tuple[Cancellation, ...]] = ContextVar("cancellations", default=())


class Deadline:
    """The time limit of one call, and the cancellations of the `with` blocks around it."""

    def __init__(self, seconds: float) -> None:
        self._cancellations = (*_active.get(), Cancellation(seconds))

    def check(self) -> None:
        """Raise `StoppedError` if the work has to stop."""
        for cancellation in self._cancellations:
            if reason := cancellation.reason():
                raise reason from None

    @contextmanager
    def over(self, cursor: duckdb.DuckDBPyConnection) -> Iterator[None]:
        """Interrupt whatever the cursor runs in the block, once it has to stop."""
        done = threading.Event()

        def poll() -> None:
            # DuckDB forgets an interrupt when the next statement begins, so it is repeated.
            while not done.wait(POLL_SECONDS):
                if any(cancellation.reason() for cancellation in self._cancellations):
                    with suppress(duckdb.Error):  # The profile was closed.
                        cursor.interrupt()

        self.check()
        watcher = threading.Thread(target=poll, daemon=True)
        watcher.start()
        try:
            yield
        except Exception:
            self.check()  # The failure was the interrupt.
            raise
        finally:
            done.set()
            watcher.join()
