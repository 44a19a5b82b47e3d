"""Progress notifications for one call."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count

from explorer_db.server.mcp.replies import MAX_TEXT, encodable, truncate

INTERVAL_SECONDS = 1.0

Send = Callable[[float, float | None, str], Awaitable[None]]
"""Sends a notification with its `progress`, `total` and `message`."""


@dataclass
class Status:
    """`describe` says what the call is doing now."""

    describe: Callable[[], str] = lambda: "Starting"


@asynccontextmanager
async def notifying(send: Send) -> AsyncIterator[Status]:
    """Send the status at intervals, until the block ends.

    The protocol's `progress` must increase every time, while a load has several stages, and only
    some know their fraction. So it counts the notifications, and the fraction is in the message.
    """
    status = Status()

    async def notify() -> None:
        for sent in count(1):
            await asyncio.sleep(INTERVAL_SECONDS)
            await send(sent, None, encodable(truncate(status.describe(), MAX_TEXT)))

    notifier = asyncio.create_task(notify())
    try:
        yield status
    finally:
        notifier.cancel()
