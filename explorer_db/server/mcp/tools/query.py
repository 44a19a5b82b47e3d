"""Tools that give rows: of a saved query, or of the agent's own SQL."""

import explorer_db
from explorer_db.api.sql import Page
from explorer_db.errors import UsageError, collected_warnings, some, warn
from explorer_db.server.common.executor import Lane
from explorer_db.server.common.messages import non_finite
from explorer_db.server.mcp.calls import OFFSET, PROFILE, TRACE, Call, Tool, argument
from explorer_db.server.mcp.replies import DEFAULT_ROWS, MAX_ROWS, Reply

_OPTIONS = {
    "params": argument(
        "object", "By name. Give an integer beyond 2^53 as a string; SQL must cast it."
    ),
    "trace": TRACE,
    "limit": argument("integer", f"Rows to return: {DEFAULT_ROWS} by default, up to {MAX_ROWS}."),
    "offset": OFFSET,
}


def _saved(call: Call) -> Reply:
    name, params, window = call.text("query"), call.values("params"), _window(call)
    with call.profile() as profile:
        page = profile.page_run(name, params, **window)
    reply = _rows(page, call.offset)
    with collected_warnings():  # Running it gave them.
        [query] = explorer_db.queries(name, queries=call.settings.queries)
    top = next((each for each in query.parameters if each.name == "top"), None)
    most = str(params.get("top", top and top.default))
    if top and most.isdecimal() and (page.truncated or call.offset + len(page.rows) >= int(most)):
        reply.cut.append(
            f"The query's own parameter `top` is {most}, so it may have left out rows. "
            f"Raise it in `params`, or sum over saved.{name} in run_sql."
        )
    return reply


def _sql(call: Call) -> Reply:
    sql, params, window = call.text("sql"), call.values("params"), _window(call)
    with call.pool.lend_apart(call.text("profile"), call.optional("trace")) as apart:
        return _rows(apart.page_sql(sql, params, **window), call.offset)


def _window(call: Call) -> dict[str, int]:
    limit = DEFAULT_ROWS if (given := call.whole("limit")) is None else given
    if not 1 <= limit <= MAX_ROWS:
        raise UsageError(f"`limit` must be from 1 to {MAX_ROWS:,}. `offset` gives later rows.")
    return {"offset": call.offset, "limit": limit}


def _rows(page: Page, offset: int) -> Reply:
    reply = Reply()
    reply.fields["columns"] = [
        {key: reply.short(value) for key, value in vars(column).items() if value is not None}
        for column in page.columns
    ]
    if cells := non_finite(page.rows):
        found = dict.fromkeys(page.columns[cell["column"]].name for cell in cells)
        warn(f"NaN or infinity is written as null in: {some(list(found))}. Cast it to VARCHAR.")
    rows = [[reply.short(cell) for cell in row] for row in page.rows]
    return reply.paging("rows", rows, offset, has_more=page.truncated)


TOOLS = (
    Tool(
        name="run_query",
        description="Run a saved query. Prefer this to your own SQL: its figures allow for overlap "
        "and double counting, and its columns come with units.",
        answer=_saved,
        required={"profile": PROFILE, "query": argument("string", "A name from describe_queries.")},
        optional=_OPTIONS,
    ),
    Tool(
        name="run_sql",
        description="Run one SELECT, in DuckDB's dialect, on a profile's tables. It cannot write, "
        "attach or read files, and it has a time limit. Aggregate in SQL where you can.",
        answer=_sql,
        required={"profile": PROFILE, "sql": argument("string", "$name stands for a parameter.")},
        optional=_OPTIONS,
        lane=Lane.SQL,
    ),
)
