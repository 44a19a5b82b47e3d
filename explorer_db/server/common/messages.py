"""The JSON that clients send and are sent, in which no integer loses a digit."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from explorer_db.errors import UsageError

_SAFE = 2**53  # JavaScript holds every integer below this.


class Fields:
    """A request's JSON object, whose fields are checked as they are taken."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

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


def non_finite(rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    """List the cells that hold NaN or an infinity, which JSON lacks, with those spelled out."""
    return [
        {"row": row, "column": column, "value": exact(cell, names_nan=True)}
        for row, cells in enumerate(rows)
        for column, cell in enumerate(cells)
        if isinstance(cell, float | list | dict) and not _is_finite(cell)
    ]


def _is_finite(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, dict):
        return all(map(_is_finite, value.values()))
    return not isinstance(value, list) or all(map(_is_finite, value))


def exact(value: Any, *, names_nan: bool = False) -> Any:
    """Make a string of each integer that JavaScript would round, and None or a name of NaN."""
    if isinstance(value, int):
        return value if -_SAFE < value < _SAFE else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value) if names_nan else None
    if isinstance(value, list | tuple):
        return [exact(item, names_nan=names_nan) for item in value]
    if isinstance(value, dict):
        return {key: exact(item, names_nan=names_nan) for key, item in value.items()}
    return value
