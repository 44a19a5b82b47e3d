"""Routes that receive a capture and load it."""

from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer_db.server.common.validation import (
    Flag,
    RequestModel,
    Text,
)
from explorer_db.server.http.messages import (
    json_response,
    read_body,
)
from explorer_db.server.http.services import services_of
from explorer_db.server.http.uploads import Upload

_CLEANUP_SECONDS = 5.0


class IngestBody(RequestModel):
    name: Text | None = None
    replace: Flag = False


def _upload(request: Request) -> Upload:
    return services_of(request).uploads.find(request.path_params["id"])


async def _begin(request: Request) -> Response:
    return json_response({"id": services_of(request).uploads.begin()})


async def _receive(part: str, request: Request) -> Response:
    upload = _upload(request)
    upload.count_bytes(int(request.headers.get("content-length", 0)), check_only=True)
    with upload.open_file(part, request.path_params["path"]) as file:
        async for chunk in request.stream():
            upload.count_bytes(len(chunk))
            await run_in_threadpool(file.write, chunk)
        return json_response({"size_bytes": file.tell()})


async def _ingest(request: Request) -> Response:
    upload, body = _upload(request), await read_body(request, IngestBody)
    upload.start(body.name, replace=body.replace)
    return json_response(upload.status)


async def _status(request: Request) -> Response:
    upload = _upload(request)
    if request.method == "DELETE":
        upload.cancel()
        await run_in_threadpool(upload.thread.join, _CLEANUP_SECONDS)
    return json_response(upload.status)


ROUTES = [
    Route("/api/uploads", _begin, methods=["POST"]),
    Route("/api/uploads/{id}", _status, methods=["GET", "DELETE"]),
    Route("/api/uploads/{id}/ingest", _ingest, methods=["POST"]),
    *(
        Route(f"/api/uploads/{{id}}/{part}/{{path:path}}", partial(_receive, part), methods=["PUT"])
        for part in ("capture", "source")
    ),
]
