"""Runs each request on a thread, with a concurrency limit, a timeout and cancellation."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from enum import Enum, auto
from typing import TypeVar

from explorer_db.api.limits import POLL_SECONDS, Cancellation
from explorer_db.api.pool import MAX_WORKERS
from explorer_db.errors import StoppedError
from explorer_db.server.common.settings import BaseSettings

T = TypeVar("T")


class WorkQueue(Enum):
    """A queue for one kind of work. Each has its own limit, so that none starves another."""

    SAVED = auto()
    SQL = auto()
    LONG = auto()
    MODEL = auto()  # It has no time limit here, as a model has its own.
    LOAD = auto()  # Nor has this, as a capture may be of any size.


_AT_ONCE = {
    WorkQueue.SAVED: 12,
    WorkQueue.SQL: MAX_WORKERS,
    WorkQueue.LONG: 4,
    WorkQueue.MODEL: 4,
    WorkQueue.LOAD: 12,
}
_UNLIMITED = (WorkQueue.MODEL, WorkQueue.LOAD)
_CHECK_SECONDS = 0.25


class Executor:
    """The running and queued requests."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self._semaphores = {queue: threading.Semaphore(count) for queue, count in _AT_ONCE.items()}
        self._running: dict[Cancellation, tuple[str | None, threading.Thread]] = {}

    async def run(
        self,
        queue: WorkQueue,
        call: Callable[[], T],
        id: str | None = None,
        *,
        is_long: bool = False,
        cancel_on: Callable[[], Awaitable[object]] | None = None,
    ) -> T:
        """Return the call's result. It is cancelled with this task, or when `cancel_on` returns.

        Cancelled work raises without waiting for its thread, which may be in a step
        that cannot be interrupted, such as opening a profile.
        """
        is_long = is_long or queue == WorkQueue.LONG
        seconds = self._settings.long_time_limit if is_long else self._settings.time_limit
        cancellation = Cancellation(None if queue in _UNLIMITED else seconds)
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        thread = threading.Thread(
            target=self._work, args=(queue, cancellation, call, future), daemon=True
        )
        self._running[cancellation] = (id, thread)
        thread.start()
        done = asyncio.wrap_future(future)
        watcher = asyncio.create_task(
            _cancel_after(cancel_on or asyncio.Event().wait, cancellation)
        )
        try:
            while not (await asyncio.wait([done], timeout=_CHECK_SECONDS))[0]:
                if reason := cancellation.reason():
                    raise reason
            return done.result()
        finally:
            cancellation.cancel()
            watcher.cancel()
            done.cancel()

    def cancel(self, id: str) -> bool:
        """Cancel the work that a client gave this id, and tell whether there was any."""
        matching = [
            cancellation for cancellation, (own, _) in self._running.copy().items() if own == id
        ]
        for cancellation in matching:
            cancellation.cancel()
        return bool(matching)

    def close(self, seconds: float) -> None:
        """Cancel everything, and wait a while for it to end."""
        running, deadline = self._running.copy(), time.monotonic() + seconds
        for cancellation in running:
            cancellation.cancel()
        for _, thread in running.values():
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))

    def _work(
        self, queue: WorkQueue, cancellation: Cancellation, call: Callable[[], T], future: Future[T]
    ) -> None:
        try:
            while not self._semaphores[queue].acquire(timeout=POLL_SECONDS):
                if reason := cancellation.reason():
                    busy = "The server was busy with other queries for the whole time limit."
                    raise StoppedError(busy, timed_out=True) if reason.timed_out else reason
            try:
                with cancellation:
                    result = call()
            finally:
                self._semaphores[queue].release()
            future.set_result(result)
        except Exception as error:
            future.set_exception(error)
        finally:
            del self._running[cancellation]


async def _cancel_after(
    cancel_on: Callable[[], Awaitable[object]], cancellation: Cancellation
) -> None:
    await cancel_on()
    cancellation.cancel()
