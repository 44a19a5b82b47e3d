"""The JSON of requests and replies, in which no integer loses a digit."""

import json
from collections.abc import Sequence
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from explorer_db.api.sql import Page
from explorer_db.errors import UsageError
from explorer_db.server.common.messages import Fields, exact, non_finite

MAX_BODY_BYTES = 1 << 20


class Body(Fields):
    """The fields of an HTTP request."""

    @classmethod
    async def of(cls, request: Request) -> "Body":
        """Read it, whatever its content type: some of the vendor's scripts send none."""
        content = b""
        async for chunk in request.stream():
            if len(content := content + chunk) > MAX_BODY_BYTES:
                raise HTTPException(413, "The request is larger than 1 MiB.")
        try:
            fields = json.loads(content or b"{}")
            json.dumps(fields, ensure_ascii=False).encode()  # Half of a surrogate pair is no text.
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise UsageError("The request's body must be a JSON object.")
        return cls(fields)


def reply(value: object, status: int = 200) -> Response:
    """Return JSON. An integer that JavaScript would round is a string, and NaN is null."""
    text = json.dumps(exact(value), separators=(",", ":"), default=str)
    return Response(text, status, media_type="application/json")


def refusal(message: str, status: int) -> Response:
    """Return an error."""
    return reply({"error": message}, status)


def table(page: Page, warnings: Sequence[str]) -> dict[str, Any]:
    """Return a page of rows in the form that every query's reply has."""
    columns = [vars(column) for column in page.columns]
    fields = vars(page) | {"columns": columns, "warnings": list(dict.fromkeys(warnings))}
    return fields | ({"non_finite": cells} if (cells := non_finite(page.rows)) else {})
