"""Loads profiles in the background, so that a load can outlast the call that began it."""

import asyncio
import math
import time
from collections.abc import Sequence

from explorer_db.api.limits import Deadline
from explorer_db.errors import ExplorerError, StoreError
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.services import BaseServices
from explorer_db.server.mcp.progress import Status

MAX_WAIT_SECONDS = 45.0
"""Many clients cancel a call after 60 s, progress or not. That would stop a load every time."""


class _Load:
    """One load of one profile."""

    def __init__(self, services: BaseServices, name: str) -> None:
        self.name = name
        self.status = f"Loading {name}"
        self.waiters = 0

        def run() -> None:
            deadline = Deadline(math.inf)  # The readers' threads lack this one's cancellation.

            def progress(activity: str, fraction: float | None) -> None:
                deadline.check()
                share = "" if fraction is None else f", {fraction:.0%}"
                self.status = f"Loading {name}: {activity}{share}"

            services.pool.load(name, progress)

        self.task = asyncio.create_task(services.executor.run(WorkQueue.LOAD, run))


class Loads:
    """The loads whose end no call has seen yet. Calls that need the same profile share one."""

    def __init__(self, services: BaseServices) -> None:
        self._services = services
        self._running: dict[str, _Load] = {}

    async def wait(self, names: Sequence[str], status: Status) -> dict[str, ExplorerError]:
        """Load these in turn, for a limited time. Return the error of each that is not ready.

        Cancelling this stops the load, unless another call is waiting for it.
        """
        end = time.monotonic() + MAX_WAIT_SECONDS
        errors: dict[str, ExplorerError] = {}
        for at, name in enumerate(names):
            load = self._running.get(name) or _Load(self._services, name)
            self._running[name] = load
            try:
                if not await self._wait_for(load, end - time.monotonic(), status):
                    waiting = StoreError(f"{load.status}. That goes on: call again to wait for it.")
                    return errors | dict.fromkeys(names[at:], waiting)
            except ExplorerError as error:
                errors[name] = error
        return errors

    async def _wait_for(self, load: _Load, seconds: float, status: Status) -> bool:
        """Tell whether it ended in time, or raise its error."""
        status.describe = lambda: load.status
        load.waiters += 1
        try:
            await asyncio.wait([load.task], timeout=seconds)
        except asyncio.CancelledError:
            if load.waiters == 1:
                load.task.cancel()
                self._forget(load)
            raise
        finally:
            load.waiters -= 1
        if load.task.done():
            self._forget(load)
            load.task.result()
        return load.task.done()

    def _forget(self, load: _Load) -> None:
        if self._running.get(load.name) is load:
            del self._running[load.name]
