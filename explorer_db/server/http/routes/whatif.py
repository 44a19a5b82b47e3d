"""The route for `whatif`."""

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer_db.api.prediction import whatif_page
from explorer_db.errors import collected_warnings
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.validation import Flag, Integer, Params, Texts, Timestamp
from explorer_db.server.http.messages import ProfileBody, json_response, page_json, read_body
from explorer_db.server.http.services import services_of


class WhatifBody(ProfileBody):
    remove: Texts = Field(default_factory=list)
    speed_up: Texts = Field(default_factory=list)
    mend: Texts = Field(default_factory=list)
    params: Params = Field(default_factory=dict)
    start_ts: Timestamp | None = None
    end_ts: Timestamp | None = None
    execution: Integer | None = None
    timeline: Flag = False


async def _whatif(request: Request) -> Response:
    services, body = services_of(request), await read_body(request, WhatifBody)
    window = {"start_ts": body.start_ts, "end_ts": body.end_ts, "execution": body.execution}

    def call() -> Response:
        changes = body.remove, body.speed_up, body.mend
        with (
            services.pool.acquire(body.profile, body.trace, body.where) as profile,
            collected_warnings() as warnings,
        ):
            page, timeline = whatif_page(
                profile, *changes, body.params, window, with_timeline=body.timeline
            )
        reply = page_json(page, warnings)
        if timeline:
            reply["timeline"] = vars(timeline) | {"lanes": [vars(lane) for lane in timeline.lanes]}
        return json_response(reply)

    return await services.run(request, WorkQueue.LONG, call, body.id)


ROUTES = [Route("/api/whatif", _whatif, methods=["POST"])]
