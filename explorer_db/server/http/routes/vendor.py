"""The requests that scripts send to Neuron Explorer's API. The form of the replies is our own."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import explorer_db
from explorer_db.api.registry import without_latest
from explorer_db.api.sql import row_counts_sql, table_sql
from explorer_db.errors import UsageError, collected_warnings
from explorer_db.server.common.executor import Lane
from explorer_db.server.http.messages import Body, reply, table
from explorer_db.server.http.routes.query import MAX_ROWS, window_of
from explorer_db.server.http.services import services_of

_FIELDS = (
    "SELECT field_name AS name, field_type AS type, field_required AS required, field_unit AS unit,"
    " field_example AS example, field_description AS description"
    " FROM SchemaFields WHERE table_name = $name"
)


async def _health(request: Request) -> Response:
    return reply({"status": "healthy", "version": explorer_db.__version__})


async def _search(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    name = without_latest(request.path_params["name"])
    sql, params = _statement(body)

    def call() -> Response:
        with services.pool.lend_apart(name) as profile, collected_warnings() as warnings:
            page = profile.page_sql(sql, params, **window_of(body, MAX_ROWS))
        fields, names = table(page, warnings), [column.name for column in page.columns]
        data = [dict(zip(names, row, strict=True)) for row in fields.pop("rows")]
        return reply({"type": body.text("type"), "count": len(data), "data": data} | fields)

    return await services.run(request, Lane.SQL, call, body.optional("id"))


def _statement(body: Body) -> tuple[str, dict[str, str]]:
    match body.text("type"):
        case "databaseExplorerQuery":
            return body.optional("query") or table_sql(body.text("tableName")), {}
        case "tableSchema":
            return _FIELDS, {"name": _table_name(body)}
        case "listDbFiles":
            return row_counts_sql(empty=False), {}
    raise UsageError("`type` must be databaseExplorerQuery, tableSchema or listDbFiles.")


def _table_name(body: Body) -> str:
    return explorer_db.schema(body.text("tableName"))[0].name


ROUTES = [
    Route("/api/v1/health", _health),
    Route("/api/v1/db/{name}/_search", _search, methods=["POST"]),
]
