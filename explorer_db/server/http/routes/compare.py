"""The route for `compare`."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import explorer_db
from explorer_db.api.compare import comparison_with_charts, served_sources, varied_tags
from explorer_db.errors import collected_warnings
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.validation import Flag, Text, Texts, Where
from explorer_db.server.http.messages import CancellableBody, json_response, read_body
from explorer_db.server.http.services import services_of


class CompareBody(CancellableBody):
    profiles: Text
    by: Texts | None = None
    baseline: Text | None = None
    where: Where | None = None
    history: Flag = False
    kernel: Flag = False


async def _compare(request: Request) -> Response:
    services, body = services_of(request), await read_body(request, CompareBody)

    def call() -> Response:
        sources = served_sources(services.registry, body.profiles)
        with collected_warnings(), services.open_together(sources, body.where) as profile:
            keys = varied_tags(profile)
            comparison = explorer_db.compare(
                profile,
                keys if body.by is None else body.by,
                baseline=body.baseline,
                history=body.history,
                kernel=body.kernel,
            )
        names = [source.name for source in sources]
        reply = comparison_with_charts(comparison, body.profiles)
        return json_response(reply | {"keys": keys, "profiles": names})

    return await services.run(request, WorkQueue.LONG, call, body.id)


ROUTES = [Route("/api/compare", _compare, methods=["POST"])]
