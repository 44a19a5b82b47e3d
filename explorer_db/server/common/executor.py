"""Does each request's work on a thread, in its turn, until it is cancelled or out of time."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from enum import Enum, auto
from typing import TypeVar

from explorer_db.api.limits import POLL_SECONDS, Cancellation
from explorer_db.api.pool import PRIVATE_AT_ONCE
from explorer_db.errors import StoppedError
from explorer_db.server.common.settings import Hosting

T = TypeVar("T")


class Lane(Enum):
    """A kind of work. Each has its own turns, so that one kind cannot keep another waiting."""

    SAVED = auto()
    SQL = auto()
    LONG = auto()
    MODEL = auto()  # It has no time limit here, as a model has its own.


_AT_ONCE = {Lane.SAVED: 12, Lane.SQL: PRIVATE_AT_ONCE, Lane.LONG: 4, Lane.MODEL: 4}
_CHECK_SECONDS = 0.25


class Workers:
    """The work under way."""

    def __init__(self, settings: Hosting) -> None:
        self._settings = settings
        self._turns = {lane: threading.Semaphore(count) for lane, count in _AT_ONCE.items()}
        self._running: dict[Cancellation, tuple[str | None, threading.Thread]] = {}

    async def run(
        self,
        lane: Lane,
        call: Callable[[], T],
        id: str | None = None,
        *,
        is_long: bool = False,
        cancel_on: Callable[[], Awaitable[object]] | None = None,
    ) -> T:
        """Return what the call does. Cancelling this task stops it, as does `cancel_on` returning.

        The reply to work that has to stop does not wait for its thread, which may be in a step
        that cannot be interrupted, such as opening a profile.
        """
        is_long = is_long or lane == Lane.LONG
        seconds = self._settings.long_seconds if is_long else self._settings.seconds
        handle = Cancellation(None if lane == Lane.MODEL else seconds)
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()
        thread = threading.Thread(
            target=self._work, args=(lane, handle, call, outcome), daemon=True
        )
        self._running[handle] = (id, thread)
        thread.start()
        done = asyncio.wrap_future(outcome)
        leaving = asyncio.create_task(_cancel_after(cancel_on or asyncio.Event().wait, handle))
        try:
            while not (await asyncio.wait([done], timeout=_CHECK_SECONDS))[0]:
                if reason := handle.reason():
                    raise reason
            return done.result()
        finally:
            handle.cancel()
            leaving.cancel()
            done.cancel()

    def cancel(self, id: str) -> bool:
        """Cancel the work that a client gave this id, and tell whether there was any."""
        handles = [handle for handle, (own, _) in self._running.copy().items() if own == id]
        for handle in handles:
            handle.cancel()
        return bool(handles)

    def close(self, seconds: float) -> None:
        """Cancel everything, and wait a while for it to end."""
        running, deadline = self._running.copy(), time.monotonic() + seconds
        for handle in running:
            handle.cancel()
        for _, thread in running.values():
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))

    def _work(
        self, lane: Lane, handle: Cancellation, call: Callable[[], T], outcome: Future[T]
    ) -> None:
        try:
            while not self._turns[lane].acquire(timeout=POLL_SECONDS):
                if reason := handle.reason():
                    busy = "The server was busy with other queries for the whole time limit."
                    raise StoppedError(busy, timed_out=True) if reason.timed_out else reason
            try:
                with handle:
                    result = call()
            finally:
                self._turns[lane].release()
            outcome.set_result(result)
        except Exception as error:
            outcome.set_exception(error)
        finally:
            del self._running[handle]


async def _cancel_after(cancel_on: Callable[[], Awaitable[object]], handle: Cancellation) -> None:
    await cancel_on()
    handle.cancel()
