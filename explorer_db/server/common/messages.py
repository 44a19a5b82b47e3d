"""Prepares values for JSON, so that no integer loses a digit and no NaN goes unnoticed."""

import json
import math
from collections.abc import Sequence
from typing import Any

_SAFE = 2**53  # JavaScript holds every integer below this.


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
