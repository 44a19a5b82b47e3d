"""Numbers as people read them: 54.28 us, 4 MiB."""

import math
import re
from decimal import Decimal

TIME_UNITS = (1000, ("ns", "us", "ms", "s"))
BYTE_UNITS = (1024, ("B", "KiB", "MiB", "GiB", "TiB"))

_SI = ("", "k", "M", "G", "T", "P")
# By documented unit: what turns a value into the first step, the size of a step, and the steps.
_SCALES: dict[str, tuple[float, int, tuple[str, ...]]] = {
    "ns": (1, *TIME_UNITS),
    "s": (1e9, *TIME_UNITS),
    "bytes": (1, *BYTE_UNITS),
    "bytes/s": (1, 1000, tuple(f"{prefix}B/s" for prefix in _SI)),
    "flops": (1, 1000, tuple(f"{prefix}FLOP" for prefix in _SI)),
    "percent": (1, 1, ("%",)),
    "fraction": (100, 1, ("%",)),
}
# A point in time, or an identifier, is of use only with every digit.
_EXACT = re.compile(r"(^|_)(ts|timestamp|id|idx|epoch|offset)(_|$)")


def quantity(value: object, name: str, unit: str | None) -> str:
    """Write the number in a column, scaled if the column's unit is documented."""
    scale = None if _EXACT.search(name) else _SCALES.get((unit or "").lower())
    if scale is None or not isinstance(value, int | float | Decimal) or not math.isfinite(value):
        return _rounded(value, 6) if isinstance(value, float) else str(value)
    factor, step, labels = scale
    amount, at = float(value) * factor, 0
    while abs(amount) >= step and at < len(labels) - 1:
        amount, at = amount / step, at + 1
    return f"{_rounded(amount, 4)} {labels[at]}"


def _rounded(value: float, digits: int) -> str:
    """Round to significant digits, but never before the decimal point."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e19 else f"{value:.{digits}g}"
