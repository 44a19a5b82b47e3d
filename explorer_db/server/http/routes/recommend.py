"""The route for recommendations."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer_db.api.analysis import Recommendations
from explorer_db.api.assist import BUDGET, send_prompt
from explorer_db.errors import UsageError, collected_warnings
from explorer_db.server.common.executor import Lane
from explorer_db.server.http.messages import Body, reply
from explorer_db.server.http.services import services_of


async def _recommend(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    name, trace, id = body.text("profile"), body.optional("trace"), body.optional("id")
    start, end, execution, budget = map(body.whole, ("start_ts", "end_ts", "execution", "budget"))
    use_model, dry_run = body.flag("use_model"), body.flag("dry_run")
    model = services.settings.model if use_model and not dry_run else None
    if use_model and not dry_run and model is None:
        raise UsageError("The server has no model. Give `view` --provider and --model.")

    def prepare() -> Recommendations:
        with services.pool.lend(name, trace) as profile, collected_warnings():
            return profile.recommend(
                source_root=services.library.source_roots(name) if use_model or dry_run else None,
                budget=BUDGET if budget is None else budget,
                dry_run=use_model or dry_run,
                start_ts=start,
                end_ts=end,
                execution=execution,
            )

    made = prepared = await services.run(request, Lane.LONG, prepare, id)
    if model is not None:
        # In a lane of its own, and with the profile given back, the wait holds up nobody.
        made = await services.run(request, Lane.MODEL, lambda: send_prompt(prepared, model), id)
    return reply(made.to_dict() | {"source": name})


ROUTES = [Route("/api/recommend", _recommend, methods=["POST"])]
