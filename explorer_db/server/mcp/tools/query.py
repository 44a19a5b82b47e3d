"""Tools that give rows: of a saved query, or of the agent's own SQL."""

from typing import Annotated, Any

from pydantic import Field

from explorer_db.api.served_queries import ServedQuery
from explorer_db.api.sql import Page
from explorer_db.errors import some, warn
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.json_values import non_finite
from explorer_db.server.common.services import BaseServices
from explorer_db.server.common.validation import (
    Integer,
    Params,
    Text,
    must_be,
)
from explorer_db.server.mcp.replies import DEFAULT_ROWS, MAX_ROWS, Reply
from explorer_db.server.mcp.tools.base import ProfileArguments, Tool

Limit = Annotated[
    Integer,
    Field(ge=1, le=MAX_ROWS),
    must_be(f"a whole number from 1 to {MAX_ROWS:,}. `offset` gives later rows"),
]


class RowsArguments(ProfileArguments):
    params: Params = Field(
        {}, description="By name. Give an integer beyond 2^53 as a string; SQL must cast it."
    )
    limit: Limit = Field(
        DEFAULT_ROWS, description=f"Rows to return: {DEFAULT_ROWS} by default, up to {MAX_ROWS}."
    )


class QueryArguments(RowsArguments):
    query: Text = Field(description="A name from describe_queries.")


class SqlArguments(RowsArguments):
    sql: Text = Field(description="$name stands for a parameter.")


def _saved(services: BaseServices, args: QueryArguments) -> Reply:
    name, params = args.query, args.params
    served = ServedQuery(services.pool, args.profile, args.trace, name, params, where=args.where)
    page = served.page(args.offset, args.limit)
    reply = _rows(page, args.offset, served.span)
    top = next((each for each in served.query.parameters if each.name == "top"), None)
    limit = str(params.get("top", top and top.default))
    if top and limit.isdecimal() and (page.truncated or args.offset + len(page.rows) >= int(limit)):
        reply.cut.append(
            f"The query's own parameter `top` is {limit}, so it may have left out rows. "
            f"Raise it in `params`, or sum over saved.{name} in run_sql."
        )
    return reply


def _sql(services: BaseServices, args: SqlArguments) -> Reply:
    with services.pool.acquire_worker(args.profile, args.trace, args.where) as worker:
        page = worker.page_sql(args.sql, args.params, offset=args.offset, limit=args.limit)
    return _rows(page, args.offset)


def _rows(page: Page, offset: int, span: str | None = None) -> Reply:
    reply = Reply()
    if span:
        reply.fields["span"] = reply.shorten(span)
    reply.fields["columns"] = [
        {key: reply.shorten(value) for key, value in vars(column).items() if value is not None}
        for column in page.columns
    ]
    if cells := non_finite(page.rows):
        found = dict.fromkeys(page.columns[cell["column"]].name for cell in cells)
        warn(f"NaN or infinity is written as null in: {some(list(found))}. Cast it to VARCHAR.")
    rows = [[reply.shorten(cell) for cell in row] for row in page.rows]
    return reply.with_page("rows", rows, offset, has_more=page.truncated)


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="run_query",
        description="Run a saved query. Prefer this to your own SQL: its figures allow for overlap "
        "and double counting, and its columns come with units.",
        arguments=QueryArguments,
        handler=_saved,
    ),
    Tool(
        name="run_sql",
        description="Run one SELECT, in DuckDB's dialect, on a profile's tables. It cannot write, "
        "attach or read files, and it has a time limit. Aggregate in SQL where you can.",
        arguments=SqlArguments,
        handler=_sql,
        queue=WorkQueue.SQL,
    ),
)
