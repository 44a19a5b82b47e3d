"""The typed parameters of saved queries."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class Parameter:
    """A `$name` in a saved query. `type` is None where the file does not declare it."""

    name: str
    type: str | None
    default: object
    required: bool
    description: str
    unit: str | None = None


def convert(value: object, type_name: str | None) -> object:
    """Return a value, or its text, as a parameter type. A ValueError says what was expected."""
    if value is None or type_name is None:
        return value
    converter, expected = TYPES[type_name]
    if type_name != "VARCHAR" and isinstance(value, str) and value.strip().upper() == "NULL":
        return None
    try:
        return converter(value)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        raise ValueError(f"{expected}, not {value!r}") from None


def _integer(value: Any) -> int:
    # Through Decimal, so that `2e6` is accepted and an epoch time loses no digit.
    number = Decimal(value if isinstance(value, str | float) else operator.index(value))
    if isinstance(value, bool) or not -(2**63) <= number < 2**63 or number != int(number):
        raise ValueError
    return int(number)


def _double(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError
    return number


def _boolean(value: object) -> bool:
    spellings = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
    return spellings[str(value).strip().lower()]


TYPES: dict[str, tuple[Callable[[Any], object], str]] = {
    "BIGINT": (_integer, "a whole number of at most 64 bits"),
    "INTEGER": (_integer, "a whole number of at most 64 bits"),
    "DOUBLE": (_double, "a number"),
    "BOOLEAN": (_boolean, "true or false"),
    "VARCHAR": (str, "text"),
}
