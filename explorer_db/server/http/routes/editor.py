"""Routes for an editor: opening captures by their paths, and what to show beside the code."""

from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer_db.api.annotations import annotations
from explorer_db.errors import collected_warnings
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.validation import RequestModel, Text
from explorer_db.server.http.guard import has_bearer
from explorer_db.server.http.messages import ProfileBody, json_response, read_body
from explorer_db.server.http.services import Services, services_of


class CaptureBody(RequestModel):
    path: Text


def _for_the_owner(request: Request) -> Services:
    """A path reaches all of the user's files, so neither a page nor a visitor may give one."""
    services = services_of(request)
    if not (services.settings.embedding and has_bearer(request, services.settings.token)):
        raise HTTPException(403, "Only the editor that started this server may open a path.")
    return services


async def _open(request: Request) -> Response:
    services, body = _for_the_owner(request), await read_body(request, CaptureBody)
    return json_response({"name": await run_in_threadpool(services.registry.add, body.path)})


def _close(request: Request) -> Response:
    services, name = _for_the_owner(request), request.path_params["name"]
    services.registry.forget(name)
    services.pool.drop(name)
    return json_response({"closed": name})


async def _annotations(request: Request) -> Response:
    services, body = services_of(request), await read_body(request, ProfileBody)
    acquire = partial(services.pool.acquire, body.profile, where=body.where)

    def call() -> Response:
        folders, own = services.registry.source_folders(body.profile)
        recorded_by = services.registry.recorded_by(body.profile)
        with acquire(body.trace) as profile, collected_warnings():
            return json_response(annotations(profile, acquire, folders, own, recorded_by))

    return await services.run(request, WorkQueue.LONG, call, body.id)


ROUTES = [
    Route("/api/captures", _open, methods=["POST"]),
    Route("/api/captures/{name}", _close, methods=["DELETE"]),
    Route("/api/annotations", _annotations, methods=["POST"]),
]
