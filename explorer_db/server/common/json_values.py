"""Prepares values for JSON, so that no integer loses a digit and no NaN goes unnoticed."""

import json
import math
from collections.abc import Sequence
from typing import Any

_MAX_SAFE_INTEGER = 2**53 - 1  # JavaScript's.


def non_finite(rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    """List the cells that hold NaN or an infinity, which JSON lacks, with those spelled out."""
    return [
        {"row": row, "column": column, "value": exact(cell, spell_nan=True)}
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


def exact(value: Any, *, spell_nan: bool = False) -> Any:
    """Make a string of each integer that JavaScript would round, and None or a name of NaN."""
    if isinstance(value, int):
        return value if abs(value) <= _MAX_SAFE_INTEGER else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value) if spell_nan else None
    if isinstance(value, list | tuple):
        return [exact(item, spell_nan=spell_nan) for item in value]
    if isinstance(value, dict):
        return {key: exact(item, spell_nan=spell_nan) for key, item in value.items()}
    return value
