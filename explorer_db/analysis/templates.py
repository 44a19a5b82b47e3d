"""Fills the templates of rules.

`{column}` is a value, scaled by the column's unit. A part in square brackets is left out if any
value in it is NULL or false. A true value shows as nothing, so it can serve to choose a part.
"""

import re
from collections.abc import Mapping

from explorer_db.common.units import quantity

_FIELD = re.compile(r"\{(\w+)\}")
_TOKEN = re.compile(rf"\[([^\[\]]*)\]|{_FIELD.pattern}")
_DIGITS = 3
_MAX_THREE_DIGITS = 999.5  # Three digits would make 1e+03 of it.


def fields(template: str) -> set[str]:
    """Return the columns that a template names."""
    return set(_FIELD.findall(template))


def fill(template: str, row: Mapping[str, object], units: Mapping[str, str | None]) -> str:
    """Return the text for a row. Values are put in once, so they are never read as a template."""

    def replacement(match: re.Match[str]) -> str:
        if match[2]:
            return format_value(row[match[2]], units.get(match[2]))
        if any(row[name] is None or row[name] is False for name in fields(match[1])):
            return ""
        return _FIELD.sub(lambda field: format_value(row[field[1]], units.get(field[1])), match[1])

    return re.sub(" {2,}", " ", _TOKEN.sub(replacement, template)).strip()


def format_value(value: object, unit: str | None) -> str:
    """Write a value for a sentence."""
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return ""
    if not isinstance(value, int | float):
        return str(value)
    if unit == "count":
        return f"{value:,.0f}"
    if unit in ("fraction", "percent"):
        percent = value * 100 if unit == "fraction" else value
        if 0 < abs(percent) < 0.01:
            return "under 0.01%"
        # Never 100% for what is less.
        digits = _DIGITS if percent < 99.95 or percent >= 100 else 2 * _DIGITS
        return f"{percent:.{digits}g}%" if abs(percent) < _MAX_THREE_DIGITS else f"{percent:,.0f}%"
    if unit == "ratio":
        return f"{value:.{_DIGITS}g}" if abs(value) < _MAX_THREE_DIGITS else f"{value:,.0f}"
    return quantity(value, "", unit)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, in the plural if need be."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
