"""What the routes of one server share."""

from starlette.requests import Request

from explorer_db.server.common.pool import Pool
from explorer_db.server.common.profiles import Library
from explorer_db.server.http.executor import Workers
from explorer_db.server.http.settings import Settings
from explorer_db.server.http.uploads import Uploads

_PATIENCE_SECONDS = 5.0


class Services:
    """The profiles, and the work and uploads under way."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.library = Library(settings, [settings.given] if settings.given else [])
        self.pool = Pool(settings, self.library)
        self.workers = Workers(settings)
        self.uploads = Uploads(settings, self.library)

    def close(self) -> None:
        """Cancel what is under way, and let go of every file."""
        self.workers.close(_PATIENCE_SECONDS)
        self.uploads.close(_PATIENCE_SECONDS)
        self.pool.drop()


def services_of(request: Request) -> Services:
    """Return those of the server that a request came to."""
    services: Services = request.app.state.services
    return services
