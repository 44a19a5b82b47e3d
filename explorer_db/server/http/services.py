"""What the routes of one server share."""

from collections.abc import Callable
from typing import TypeVar

from starlette.requests import Request

from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.services import SHUTDOWN_SECONDS, BaseServices
from explorer_db.server.http.settings import Settings
from explorer_db.server.http.uploads import Uploads

T = TypeVar("T")


class Services(BaseServices):
    """Adds uploads, and cancels the work of a client that disconnects."""

    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, [settings.given] if settings.given else [])
        self.uploads = Uploads(settings, self.registry)

    async def run(
        self,
        request: Request,
        queue: WorkQueue,
        call: Callable[[], T],
        id: str | None = None,
        *,
        is_long: bool = False,
    ) -> T:
        """Run a request's work on the executor, and return its result."""

        async def disconnected() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass

        return await self.executor.run(queue, call, id, is_long=is_long, cancel_on=disconnected)

    def close(self) -> None:
        """Cancel the running requests and uploads, and close every profile."""
        super().close()
        self.uploads.close(SHUTDOWN_SECONDS)


def services_of(request: Request) -> Services:
    """Return the services of the server that got a request."""
    services: Services = request.app.state.services
    return services
