"""Routes for the report, the diff and source code."""

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import explorer_db
from explorer_db.api.analysis import diff_with_blocks, report_with_charts
from explorer_db.api.source_code import find_source_file
from explorer_db.errors import collected_warnings
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.validation import (
    Params,
    Text,
    Where,
)
from explorer_db.server.http.messages import (
    CancellableBody,
    WindowBody,
    json_response,
    read_body,
)
from explorer_db.server.http.services import services_of


class ReportBody(WindowBody):
    params: Params = Field(default_factory=dict)


class DiffBody(CancellableBody):
    before: Text
    after: Text
    trace: Text | None = None
    where: Where | None = None
    kernel: bool = False


class SourceBody(CancellableBody):
    profile: Text
    file: Text


async def _report(request: Request) -> Response:
    services, body = services_of(request), await read_body(request, ReportBody)

    def call() -> Response:
        with (
            services.pool.acquire(body.profile, body.trace, body.where) as profile,
            collected_warnings(),
        ):
            report = profile.report(
                body.params,
                start_ts=body.start_ts,
                end_ts=body.end_ts,
                execution=body.execution,
                kernel=body.kernel,
                region=body.region,
            )
        return json_response(report_with_charts(report, body.profile))

    return await services.run(request, WorkQueue.LONG, call, body.id)


async def _diff(request: Request) -> Response:
    services, body = services_of(request), await read_body(request, DiffBody)

    def call() -> Response:
        with (
            services.pool.acquire(body.before, body.trace, body.where) as before,
            services.pool.acquire(body.after, body.trace, body.where) as after,
            collected_warnings(),
        ):
            diff = explorer_db.diff(before, after, kernel=body.kernel)
        return json_response(diff_with_blocks(diff, body.before, body.after))

    return await services.run(request, WorkQueue.LONG, call, body.id)


async def _source(request: Request) -> Response:
    services, body = services_of(request), await read_body(request, SourceBody)

    def call() -> Response:
        with services.pool.acquire(body.profile) as profile:
            folders, own = services.registry.source_folders(body.profile)
            roots = [*own, *services.registry.source_roots(body.profile)]
            file = find_source_file(profile, body.file, roots, [*own, *folders])
            return json_response({"name": file.name, "lines": file.lines, "problem": file.problem})

    return await services.run(request, WorkQueue.LONG, call, body.id)


ROUTES = [
    Route("/api/report", _report, methods=["POST"]),
    Route("/api/diff", _diff, methods=["POST"]),
    Route("/api/source", _source, methods=["POST"]),
]
