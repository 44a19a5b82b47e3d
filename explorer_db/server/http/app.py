"""Puts the routes, the page's files and the guard together, and words every failure."""

import mimetypes
from importlib.resources import files
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from explorer_db.errors import ExplorerError, NotFoundError, StoppedError, StoreError
from explorer_db.server.http.guard import Guard
from explorer_db.server.http.messages import refusal
from explorer_db.server.http.routes import analysis, ask, catalog, query, recommend, upload, vendor
from explorer_db.server.http.services import Services

STATIC = Path(__file__).with_name("static")
ROUTES = [
    route
    for each in (catalog, query, analysis, ask, recommend, upload, vendor)
    for route in each.ROUTES
]

_GZIP_FROM_BYTES = 2048


def create_app(services: Services) -> Starlette:
    """Return the application. Whoever made the services closes them."""
    app = Starlette(
        routes=[*ROUTES, *(_page() if services.settings.has_page else ())],
        middleware=[
            Middleware(Guard, token=services.settings.token),
            Middleware(GZipMiddleware, minimum_size=_GZIP_FROM_BYTES, compresslevel=2),
        ],
        exception_handlers=dict.fromkeys(
            (ExplorerError, HTTPException, ClientDisconnect, OSError, Exception), _failure
        ),
    )
    app.state.services = services
    return app


def _page() -> list[BaseRoute]:
    mimetypes.add_type("text/javascript", ".js")  # Windows may be set up to say otherwise.
    plotly = StaticFiles(directory=str(files("plotly") / "package_data"))

    async def script(request: Request) -> Response:
        return await plotly.get_response("plotly.min.js", request.scope)

    return [Route("/plotly.js", script), Mount("/", StaticFiles(directory=STATIC, html=True))]


async def _failure(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=404 | 405):
            path = request.scope["path"]
            return refusal(f"There is no route for {request.method} {path}.", error.status_code)
        case HTTPException():
            return refusal(error.detail, error.status_code)
        case StoppedError():
            return refusal(str(error), 504 if error.timed_out else 409)
        case NotFoundError():
            return refusal(str(error), 404)
        case StoreError():
            return refusal(str(error), 409)
        case ExplorerError():
            return refusal(str(error), 400)
        case ClientDisconnect():
            return refusal("The request was cut off.", 400)
        case OSError():
            return refusal(f"The server could not use a file: {error.strerror or error}.", 500)
    return refusal("The server failed unexpectedly. Its terminal has the details.", 500)
