"""SQL that reads numbers as a spreadsheet saved them, and finds those that it spoiled."""

from collections.abc import Mapping
from dataclasses import dataclass

import duckdb

from explorer_db.common.cancellation import fetch_all
from explorer_db.common.sql import identifier, literal

_GROUPING = "[ '\u2019\xa0\u202f]"
_PATTERNS = {
    ".": r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?",
    ",": r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?",
}
"""What a number looks like, for each decimal mark."""

_AMBIGUOUS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_SCIENTIFIC = r"[-+]?[\d.,]+[eE][-+]?\d+"
_LONG = r"[-+]?[1-9]\d{15,}(\.0*)?"
_ZERO_FILLED = r"[-+]?(\d{15}0+|\d{17}0+)(\.0*)?"
"""A spreadsheet keeps 15 digits of a number, and a browser 17."""


@dataclass(frozen=True)
class Number:
    """SQL for a cell as plain digits, and the conditions under which it cannot be trusted."""

    text: str
    rounded: str = "false"
    ambiguous: str = "false"


def numbers(
    cursor: duckdb.DuckDBPyConnection, rows: str, integer: Mapping[str, bool], delimiter: str
) -> dict[str, Number]:
    """Return how to read each numeric column; `integer` has a key for each.

    A column of short, plain digits needs no care, and is left out.
    """
    plain = [_every(_matches(identifier(name), r"-?\d{1,15}")) for name in integer]
    formatted = [
        name for name, ok in zip(integer, _aggregate(cursor, rows, plain), strict=True) if not ok
    ]
    mark = _decimal_mark(cursor, rows, {name: integer[name] for name in formatted}, delimiter)
    found = {}
    for name in formatted:
        cell = identifier(name)
        text = _normalized(cell, mark)
        rounded = "false"
        if integer[name]:
            # One long number may end in zeros by chance; all of a column's do not.
            long = _matches(text, _LONG)
            filled = _every(f"NOT {long} OR {_matches(text, _ZERO_FILLED)}")
            rounded = _matches(cell, _SCIENTIFIC)
            if _aggregate(cursor, rows, [filled])[0]:
                rounded = f"({rounded} OR {long})"
        found[name] = Number(text, rounded, "false" if mark else _matches(cell, _AMBIGUOUS))
    return found


def _decimal_mark(
    cursor: duckdb.DuckDBPyConnection, rows: str, integer: Mapping[str, bool], delimiter: str
) -> str | None:
    """Return the decimal mark that the file's numbers prove, or None if they leave it open."""
    evidence = []
    for mark, other in (".,", ",."):
        signs = ["false"]
        for name in integer:
            cell = identifier(name)
            signs.append(
                f"{_matches(cell, _PATTERNS[mark])} AND NOT {_matches(cell, _PATTERNS[other])}"
            )
            if integer[name] and delimiter != ",":
                # An integer has no fraction, so the mark in 1.234 is between thousands.
                is_grouped = f"{cell}[-4] = '{other}' AND {cell}[-3:] <> '000'"
                signs.append(f"{_matches(cell, _AMBIGUOUS)} AND {is_grouped}")
        evidence.append(f"bool_or({' OR '.join(signs)})")
    point, comma = map(bool, _aggregate(cursor, rows, evidence))
    if point != comma:
        return "." if point else ","
    return "." if delimiter == "," and not comma else None


def _normalized(cell: str, mark: str | None) -> str:
    """Return SQL for a number with a decimal point and no grouping. Other text is unchanged."""
    spaced = _matches(cell, rf"[-+]?\d{{1,3}}({_GROUPING}\d{{3}})+([.,]\d*)?")
    readings = {
        ".": f"replace({cell}, ',', '')",
        ",": f"replace(replace({cell}, '.', ''), ',', '.')",
    }
    cases = " ".join(
        f"WHEN {_matches(cell, _PATTERNS[each])} THEN {readings[each]}"
        for each in (",." if mark == "," else ".,")
    )
    unspaced = f"replace(regexp_replace({cell}, {literal(_GROUPING)}, '', 'g'), ',', '.')"
    return f"CASE {cases} WHEN {spaced} THEN {unspaced} ELSE {cell} END"


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def _every(condition: str) -> str:
    return f"coalesce(bool_and({condition}), true)"


def _aggregate(
    cursor: duckdb.DuckDBPyConnection, rows: str, aggregates: list[str]
) -> tuple[bool, ...]:
    if not aggregates:
        return ()
    return fetch_all(cursor, f"SELECT {', '.join(aggregates)} FROM {rows}")[0]
