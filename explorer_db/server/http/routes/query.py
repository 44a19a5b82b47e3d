"""Routes that give rows: of a saved query or of SQL, as a page or as CSV."""

import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, TextIO, cast

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from explorer_db.api.sql import Page
from explorer_db.errors import UsageError, collected_warnings
from explorer_db.server.common.executor import Lane
from explorer_db.server.http.messages import Body, reply, table
from explorer_db.server.http.services import services_of

DEFAULT_ROWS = 1_000
MAX_ROWS = 100_000
MAX_CSV_BYTES = 2_000_000_000

_BLOCK_BYTES = 1 << 18


def window_of(body: Body, default: int) -> dict[str, int]:
    """Return the `offset` and `limit` that a request asks for."""
    limit = default if (given := body.whole("limit")) is None else given
    if not 1 <= limit <= MAX_ROWS:
        raise UsageError(f"`limit` must be from 1 to {MAX_ROWS:,}. CSV has the whole result.")
    return {"offset": body.whole("offset") or 0, "limit": limit}


async def _rows(lane: Lane, request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    is_sql = lane == Lane.SQL
    name, trace = body.text("profile"), body.optional("trace")
    text, params = body.text("sql" if is_sql else "query"), body.values("params")
    window = window_of(body, DEFAULT_ROWS)
    if (format := body.optional("format") or "json") not in ("json", "csv"):
        raise UsageError("`format` must be json or csv.")

    def answer(fetch: Callable[..., Page], write: Callable[..., None]) -> Response:
        with collected_warnings() as warnings:
            if format == "csv":
                return _download(lambda output: write(text, params, output=output, format="csv"))
            return reply(table(fetch(text, params, **window), warnings))

    def call() -> Response:
        if is_sql:
            with services.pool.lend_apart(name, trace) as apart:
                return answer(apart.page_sql, apart.write_sql)
        with services.pool.lend(name, trace) as profile:
            return answer(profile.page_run, profile.write_run)

    id = body.optional("id")
    return await services.run(request, lane, call, id, is_long=format == "csv")


async def _cancel(request: Request) -> Response:
    id = (await Body.of(request)).text("id")
    return reply({"cancelled": services_of(request).workers.cancel(id)})


class _Spool(io.TextIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, text: str) -> int:
        self._file.write(text.encode())
        if self._file.tell() > MAX_CSV_BYTES:
            raise UsageError(
                f"The CSV is over {MAX_CSV_BYTES:,} bytes. Use `explorer-db sql --output`."
            )
        return len(text)


def _download(write: Callable[[TextIO], None]) -> Response:
    """The file is finished before any is sent, so a failure cannot pass for a shorter result."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the reply closes it)
    try:
        write(cast(TextIO, _Spool(file)))
    except BaseException:
        file.close()
        raise

    def blocks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, _BLOCK_BYTES), b"")

    headers = {"Content-Disposition": "attachment", "Content-Length": str(file.tell())}
    return StreamingResponse(blocks(), media_type="text/csv", headers=headers)


ROUTES = [
    Route("/api/run", partial(_rows, Lane.SAVED), methods=["POST"]),
    Route("/api/sql", partial(_rows, Lane.SQL), methods=["POST"]),
    Route("/api/cancel", _cancel, methods=["POST"]),
]
