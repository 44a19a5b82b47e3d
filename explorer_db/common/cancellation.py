"""Makes Ctrl-C stop DuckDB at once."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import duckdb

T = TypeVar("T")
_WAIT_SECONDS = 0.05


class CancellableCall(Generic[T]):
    """A call that keeps a cursor busy, running in a thread of its own.

    A thread that is inside DuckDB may not notice a signal until its share of the query is done,
    so the thread that receives signals stays outside.
    """

    def __init__(self, cursor: duckdb.DuckDBPyConnection, call: Callable[[], T]) -> None:
        self._cursor = cursor
        self._failure: BaseException | None = None
        self._done = threading.Event()
        threading.Thread(target=self._run, args=(call,), daemon=True).start()

    def result(self) -> T:
        """Wait for the call, and return or raise what it did. Ctrl-C cancels it."""
        try:
            while not self._done.wait(_WAIT_SECONDS):
                pass
        except BaseException:
            self.cancel()
            raise
        if self._failure:
            raise self._failure
        return self._value

    def cancel(self) -> None:
        """Stop the call and wait for it to end. It may not have begun, so ask until it has."""
        while not self._done.is_set():
            self._cursor.interrupt()
            self._done.wait(_WAIT_SECONDS)

    def _run(self, call: Callable[[], T]) -> None:
        try:
            self._value = call()
        except BaseException as error:
            self._failure = error
        finally:
            self._done.set()


def fetch_all(cursor: duckdb.DuckDBPyConnection, sql: str) -> list[tuple[Any, ...]]:
    """Run a statement that may take long, and return its rows. Ctrl-C cancels it."""
    return CancellableCall(cursor, lambda: cursor.execute(sql).fetchall()).result()
