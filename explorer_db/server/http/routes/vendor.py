"""The requests that scripts send to Neuron Explorer's API. The form of the replies is our own."""

from typing import Annotated, Literal

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import explorer_db
from explorer_db.api.served_profiles import without_latest
from explorer_db.api.sql import row_counts_sql, table_sql
from explorer_db.errors import collected_warnings
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.validation import (
    Offset,
    Text,
    missing_field,
    must_be,
)
from explorer_db.server.http.messages import (
    CancellableBody,
    json_response,
    page_json,
    read_body,
)
from explorer_db.server.http.routes.query import MAX_ROWS, Limit
from explorer_db.server.http.services import services_of

_FIELDS = (
    "SELECT field_name AS name, field_type AS type, field_required AS required, field_unit AS unit,"
    " field_example AS example, field_description AS description"
    " FROM SchemaFields WHERE table_name = $name"
)


class SearchBody(CancellableBody):
    type: Annotated[
        Literal["databaseExplorerQuery", "tableSchema", "listDbFiles"],
        must_be("databaseExplorerQuery, tableSchema or listDbFiles"),
    ]
    query: Text | None = None
    tableName: Text | None = None
    offset: Offset = 0
    limit: Limit = MAX_ROWS


async def _health(request: Request) -> Response:
    return json_response({"status": "healthy", "version": explorer_db.__version__})


async def _search(request: Request) -> Response:
    services, body = services_of(request), await read_body(request, SearchBody)
    name = without_latest(request.path_params["name"])
    sql, params = _statement(body)

    def call() -> Response:
        with services.pool.acquire_worker(name) as worker, collected_warnings() as warnings:
            page = worker.page_sql(sql, params, offset=body.offset, limit=body.limit)
        fields, names = page_json(page, warnings), [column.name for column in page.columns]
        data = [dict(zip(names, row, strict=True)) for row in fields.pop("rows")]
        return json_response({"type": body.type, "count": len(data), "data": data} | fields)

    return await services.run(request, WorkQueue.SQL, call, body.id)


def _statement(body: SearchBody) -> tuple[str, dict[str, str]]:
    if body.type == "listDbFiles":
        return row_counts_sql(empty=False), {}
    if body.type == "databaseExplorerQuery" and body.query:
        return body.query, {}
    if body.tableName is None:
        raise missing_field("tableName")
    if body.type == "tableSchema":
        return _FIELDS, {"name": explorer_db.schema(body.tableName)[0].name}
    return table_sql(body.tableName), {}


ROUTES = [
    Route("/api/v1/health", _health),
    Route("/api/v1/db/{name}/_search", _search, methods=["POST"]),
]
