"""The time at which a log began, which only the user knows."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from explorer_db.errors import UsageError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLAUSIBLE_NS = range(10**18, 2**62)  # From 2001 to 2116; milliseconds fall outside.


def start_ns(start: str | float | datetime) -> int:
    """Return Unix time in ns. A time without a zone is local."""
    text = str(start).strip()
    try:
        if re.fullmatch(r"\d{1,30}(\.\d*)?", text):
            time = int(Decimal(text) * 10**9)
        else:
            since = datetime.fromisoformat(text).astimezone(UTC) - _EPOCH
            time = since // timedelta(microseconds=1) * 1000
    except (ValueError, OverflowError):
        time = 0
    if time not in _PLAUSIBLE_NS:
        raise UsageError(
            f"The monitor's start cannot be {text!r}. Give a time such as 2026-03-01T12:00:00Z, "
            "or Unix seconds such as 1772366400."
        )
    return time
