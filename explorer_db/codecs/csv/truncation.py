"""Detects a truncated last cell in a CSV file that has no final line break."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import duckdb

from explorer_db.common.issues import Issue
from explorer_db.common.sql import identifier

_MARK = "\uffff"  # A code point that is never a character.
_TAIL_BYTES = 4096
_TERMINATED = re.compile(rb'(\n[ \t,;|\x1a]*|["\x1a ])\Z')
_MAX_DIGITS = len(str(2**63))
_MIN_OTHER_VALUES = 20
"""With so many values in a column, the last is seldom longer than them all."""
_TIMES = ("trigger", "completion", "trigger_start_ts")


def mark_unterminated_cell(body: Path) -> bool:
    """Append a marker to an unterminated last cell, to find it among the parsed rows."""
    with body.open("r+b") as stream:
        stream.seek(max(body.stat().st_size - _TAIL_BYTES, 0))
        tail = stream.read()
        is_unterminated = not _TERMINATED.search(b"\n" + tail)
        if is_unterminated:
            stream.write(_MARK.encode())
    return is_unterminated


def check_unterminated_cell(
    cursor: duckdb.DuckDBPyConnection, names: Sequence[str], path: str
) -> Iterator[Issue]:
    """Remove the marker in `cells`, and set its cell to NULL if it may be truncated."""
    last = identifier(names[-1])
    marked = f"ends_with({last}, '{_MARK}')"
    for cells in cursor.execute(f"FROM cells WHERE {marked}").fetchall():
        text = cells[-1].removesuffix(_MARK).strip()
        [(same, longer, others, width)] = cursor.execute(
            f"SELECT count(*) FILTER (coalesce({last}, '') = $text), "
            f"count(*) FILTER (starts_with({last}, $text) AND {last} <> $text), "
            f"count({last}), max(length({last})) "
            f"FROM cells WHERE ({marked}) IS NOT TRUE",
            {"text": text},
        ).fetchall()
        is_usual = (same and not longer) if text else (same or not longer)
        if text.isdecimal() and others >= _MIN_OTHER_VALUES and len(text) >= width:
            is_usual = True
        is_whole = is_usual or _has_all_digits(
            names[-1], text, dict(zip(names, cells, strict=True))
        )
        kept = text if is_whole and text else None
        cursor.execute(f"UPDATE cells SET {last} = ? WHERE {marked}", [kept])
        if not is_whole:
            message = (
                f"The file ends within a cell of {names[-1]}, which may be cut off, so that cell "
                "is NULL. Copy the file again or, if it is whole, end it with a line break."
            )
            yield Issue("cut_off", "error", message, path=path)


def _has_all_digits(name: str, text: str, row: Mapping[str, str | None]) -> bool:
    """Tell whether an integer has all its digits, going by its size or by its row's times."""
    if not text.isdecimal():
        return False
    start, end, duration = (
        text if each == name else row.get(each) or ""
        for each in ("start_ts", "end_ts", "duration_ns")
    )
    if name in ("start_ts", "end_ts", "duration_ns"):
        times = (start, end, duration)
        is_plain = all(time.isdecimal() and len(time) <= _MAX_DIGITS for time in times)
        return is_plain and int(start) + int(duration) == int(end)
    return len(text) >= (len(end) if name in _TIMES and end else _MAX_DIGITS)
