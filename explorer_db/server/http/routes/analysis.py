"""Routes for the report, the diff and source code."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import explorer_db
from explorer_db.api.analysis import diff_with_blocks, report_with_charts
from explorer_db.api.source_code import find_source_file
from explorer_db.errors import collected_warnings
from explorer_db.server.common.executor import Lane
from explorer_db.server.http.messages import Body, reply
from explorer_db.server.http.services import services_of


async def _report(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    name, trace = body.text("profile"), body.optional("trace")
    start, end, execution = map(body.whole, ("start_ts", "end_ts", "execution"))
    params = body.values("params")

    def call() -> Response:
        with services.pool.lend(name, trace) as profile, collected_warnings():
            report = profile.report(params, start_ts=start, end_ts=end, execution=execution)
        return reply(report_with_charts(report, name))

    return await services.run(request, Lane.LONG, call, body.optional("id"))


async def _diff(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    names = body.text("before"), body.text("after")
    trace = body.optional("trace")

    def call() -> Response:
        lend = services.pool.lend
        with lend(names[0], trace) as before, lend(names[1], trace) as after, collected_warnings():
            diff = explorer_db.diff(before, after)
        return reply(diff_with_blocks(diff, *names))

    return await services.run(request, Lane.LONG, call, body.optional("id"))


async def _source(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    name, path = body.text("profile"), body.text("file")

    def call() -> Response:
        with services.pool.lend(name) as profile:
            return reply(vars(find_source_file(profile, path, services.library.source_roots(name))))

    return await services.run(request, Lane.LONG, call, body.optional("id"))


ROUTES = [
    Route("/api/report", _report, methods=["POST"]),
    Route("/api/diff", _diff, methods=["POST"]),
    Route("/api/source", _source, methods=["POST"]),
]
