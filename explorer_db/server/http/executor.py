"""Ties a request's work to its connection."""

from collections.abc import Callable
from typing import TypeVar

from starlette.requests import Request

from explorer_db.server.common import executor
from explorer_db.server.common.executor import Lane

T = TypeVar("T")


class Workers(executor.Workers):
    """The work under way for HTTP requests."""

    async def perform(
        self,
        request: Request,
        lane: Lane,
        call: Callable[[], T],
        id: str | None = None,
        *,
        is_long: bool = False,
    ) -> T:
        """Return what the call does. A client that goes away cancels it."""

        async def left() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass

        return await self.run(lane, call, id, is_long=is_long, left=left)
