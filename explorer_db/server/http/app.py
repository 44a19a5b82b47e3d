"""Builds the Starlette application, and maps each error to a status code."""

import mimetypes
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from explorer_db.api.served_profiles import without_latest
from explorer_db.errors import ExplorerError, NotFoundError, StoppedError, StoreError
from explorer_db.server.http.guard import PROFILE_LINK, Guard
from explorer_db.server.http.messages import error_response
from explorer_db.server.http.routes import (
    analysis,
    ask,
    catalog,
    compare,
    editor,
    marks,
    query,
    recommend,
    saved_queries,
    tags,
    upload,
    vendor,
    whatif,
)
from explorer_db.server.http.services import Services
from explorer_db.server.http.versions import ProfileVersions

STATIC = Path(__file__).with_name("static")
ROUTES = [
    route
    for each in (
        saved_queries,
        catalog,
        tags,
        query,
        marks,
        analysis,
        compare,
        whatif,
        editor,
        ask,
        recommend,
        upload,
        vendor,
    )
    for route in each.ROUTES
]

_MIN_GZIP_BYTES = 2048


def create_app(services: Services) -> Starlette:
    """Return the application. Whoever made the services closes them."""
    app = Starlette(
        routes=[*ROUTES, *(_static_routes() if services.settings.has_page else ())],
        middleware=[
            Middleware(Guard, settings=services.settings),
            Middleware(ProfileVersions, registry=services.registry),
            Middleware(GZipMiddleware, minimum_size=_MIN_GZIP_BYTES, compresslevel=2),
        ],
        exception_handlers=dict.fromkeys(
            (ExplorerError, HTTPException, ClientDisconnect, OSError, Exception), _handle_error
        ),
    )
    app.state.services = services
    return app


def _static_routes() -> list[BaseRoute]:
    mimetypes.add_type("text/javascript", ".js")  # Windows may be set up to say otherwise.
    plotly = StaticFiles(directory=str(files("plotly") / "package_data"))

    async def script(request: Request) -> Response:
        return await plotly.get_response("plotly.min.js", request.scope)

    return [
        Route("/plotly.js", script),
        Route(PROFILE_LINK + "{name}", _open_profile),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]


async def _open_profile(request: Request) -> Response:
    name = without_latest(request.path_params["name"])
    return RedirectResponse(f"../#{urlencode({'profile': name})}")


async def _handle_error(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=404 | 405):
            path = request.scope["path"]
            return error_response(
                f"There is no route for {request.method} {path}.", error.status_code
            )
        case HTTPException():
            return error_response(error.detail, error.status_code)
        case StoppedError():
            return error_response(str(error), 504 if error.timed_out else 409)
        case NotFoundError():
            return error_response(str(error), 404)
        case StoreError():
            return error_response(str(error), 409)
        case ExplorerError():
            return error_response(str(error), 400)
        case ClientDisconnect():
            return error_response("The request was cut off.", 400)
        case OSError():
            return error_response(
                f"The server could not use a file: {error.strerror or error}.", 500
            )
    return error_response("The server failed unexpectedly. Its terminal has the details.", 500)
