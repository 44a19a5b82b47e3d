"""The JSON of requests and replies, in which no integer loses a digit."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from explorer_db.errors import UsageError
from explorer_db.query.pages import Page

MOST_BODY_BYTES = 1 << 20

_SAFE = 2**53  # JavaScript holds every integer below this.


class Body:
    """A request's JSON object, whose fields are checked as they are taken."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    @classmethod
    async def of(cls, request: Request) -> "Body":
        """Read it, whatever its content type: some of the vendor's scripts send none."""
        content = b""
        async for chunk in request.stream():
            if len(content := content + chunk) > MOST_BODY_BYTES:
                raise HTTPException(413, "The request is larger than 1 MiB.")
        try:
            fields = json.loads(content or b"{}")
            json.dumps(fields, ensure_ascii=False).encode()  # Half of a surrogate pair is no text.
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise UsageError("The request's body must be a JSON object.")
        return cls(fields)

    def text(self, name: str) -> str:
        """Return text that is required."""
        if (value := self.optional(name)) is None:
            raise UsageError(f"The request lacks `{name}`.")
        return value

    def optional(self, name: str) -> str | None:
        """Return text, or None if it is absent or empty."""
        if not isinstance(value := self._fields.get(name), str | None) or "\0" in (value or ""):
            raise UsageError(f"`{name}` must be text.")
        return value or None

    def whole(self, name: str) -> int | None:
        """Return an integer, which may come as a decimal string."""
        if (value := self._fields.get(name)) in (None, ""):
            return None
        if not re.fullmatch(r"-?[0-9]{1,19}", str(value)):
            raise UsageError(f"`{name}` must be a whole number.")
        return int(str(value))

    def flag(self, name: str) -> bool:
        """Return true or false, which is the default."""
        if not isinstance(value := self._fields.get(name), bool | None):
            raise UsageError(f"`{name}` must be true or false.")
        return bool(value)

    def values(self, name: str) -> dict[str, object]:
        """Return an object of plain values."""
        value = self._fields.get(name) or {}
        if not isinstance(value, dict) or any(isinstance(v, dict | list) for v in value.values()):
            raise UsageError(f"`{name}` must be an object of numbers, text and flags.")
        return value


def reply(value: object, status: int = 200) -> Response:
    """Return JSON. An integer that JavaScript would round is a string, and NaN is null."""
    text = json.dumps(_exact(value), separators=(",", ":"), default=str)
    return Response(text, status, media_type="application/json")


def refusal(message: str, status: int) -> Response:
    """Return an error."""
    return reply({"error": message}, status)


def table(page: Page, warnings: Sequence[str]) -> dict[str, Any]:
    """Return a page of rows in the form that every query's reply has."""
    columns = [vars(column) for column in page.columns]
    return vars(page) | {"columns": columns, "warnings": list(dict.fromkeys(warnings))}


def _exact(value: Any) -> Any:
    if isinstance(value, int):
        return value if -_SAFE < value < _SAFE else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    return value
