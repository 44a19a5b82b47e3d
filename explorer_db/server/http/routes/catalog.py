"""Routes that say what there is: profiles, traces, tables and saved queries."""

from dataclasses import asdict, replace
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import explorer_db
from explorer_db.api.catalog import Table
from explorer_db.server.common.executor import Lane
from explorer_db.server.http.messages import reply, table
from explorer_db.server.http.services import services_of

_MAX_TRACES = 1_000_000
_QUERY_FIELDS = ("name", "subject", "question", "notes", "sql", "parameters", "columns")


def _described(schema: Table) -> dict[str, Any]:
    return {key: value for key, value in asdict(schema).items() if key != "query"}


def _session(request: Request) -> Response:
    settings = services_of(request).settings
    return reply(
        {
            "version": explorer_db.__version__,
            "profile": settings.given and settings.given.name,
            "groups": {"primary": settings.primary_group, "secondary": settings.secondary_group},
            "max_upload_bytes": settings.max_upload_bytes,
            "model": settings.model and str(settings.model),
        }
    )


def _profiles(request: Request) -> Response:
    return reply(services_of(request).library.describe())


def _remove(request: Request) -> Response:
    services, name = services_of(request), request.path_params["name"]
    services.library.remove(name)
    services.pool.drop(name)
    return reply({"removed": name})


async def _traces(request: Request) -> Response:
    services = services_of(request)

    def call() -> Response:
        with services.pool.lend(request.path_params["name"]) as profile:
            page = profile.page_sql("FROM Trace ORDER BY trace_id", limit=_MAX_TRACES)
        units = {column.name: column.unit for column in explorer_db.schema("Trace")[0].columns}
        columns = [replace(column, unit=units[column.name]) for column in page.columns]
        return reply(table(replace(page, columns=columns), []))

    return await services.run(request, Lane.SAVED, call, is_long=True)


def _schema(request: Request) -> Response:
    return reply([_described(each) for each in explorer_db.schema()])


def _queries(request: Request) -> Response:
    found = map(asdict, explorer_db.queries(queries=services_of(request).settings.queries))
    return reply([{field: query[field] for field in _QUERY_FIELDS} for query in found])


ROUTES = [
    Route("/api/session", _session),
    Route("/api/profiles", _profiles),
    Route("/api/profiles/{name}", _remove, methods=["DELETE"]),
    Route("/api/profiles/{name}/traces", _traces),
    Route("/api/schema", _schema),
    Route("/api/queries", _queries),
]
