"""The `table` format, for people: the only one that rounds, scales units or truncates."""

import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

from duckdb.sqltypes import DuckDBPyType

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.escape import one_line, printable
from explorer_db.common.units import quantity
from explorer_db.query.rows import NUMBERS, Rows

_GAP = "  "
_PAGE_WIDTH = 120  # Taken for the screen's when the output is not a terminal.
_MIN_WRAP_WIDTH = 24  # Text is not wrapped into a column narrower than this.
_MAX_ROWS = 2**62  # The largest LIMIT that DuckDB takes.
_PLAN_COLUMNS = ["explain_key", "explain_value"]


def table(rows: Rows, max_rows: int, width: int | None) -> tuple[str, str | None]:
    """Return the table, fitted to `width` if there is one, and a notice if rows were left out."""
    relation = rows.converted(_displayable)
    if max_rows < _MAX_ROWS:
        relation = relation.limit(max_rows + 1)
    records = CancellableCall(rows.cursor, relation.fetchall).result()
    if rows.names == _PLAN_COLUMNS:
        return "".join(printable(plan) + "\n" for _, plan in records), None
    names = [one_line(name) for name in rows.names]
    cells = [
        [
            _cell(value, name, rows.units.get(name))
            for name, value in zip(rows.names, record, strict=True)
        ]
        for record in records[:max_rows]
    ]
    lines = lay_out(names, cells, [kind.id in NUMBERS for kind in rows.relation.types], width)
    if not records:
        lines.append("(no rows)")
    notice = (
        f"Only the first {max_rows:,} rows are shown. For all of them use --max-rows 0, "
        "or another --format."
    )
    return "\n".join(lines) + "\n", notice if len(records) > max_rows else None


def _displayable(column: str, kind: DuckDBPyType) -> str:
    return column if kind.id in NUMBERS else f"{column}::VARCHAR"


def _cell(value: object, name: str, unit: str | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return f"'{value}'" if value == "NULL" else one_line(value)
    return quantity(value, name, unit)


def lay_out(
    names: list[str], cells: list[list[str]], numeric: list[bool], width: int | None
) -> list[str]:
    """Lay the rows out as a table with long text wrapped, or vertically if they cannot fit."""
    widths = [max(map(_width, column)) for column in zip(names, *cells, strict=True)]
    if len(cells) == 1 and len(names) > 1 and _total(widths) > (width or _PAGE_WIDTH):
        return _vertical(names, cells)
    if width and cells:
        widths = _fitted(widths, numeric, width)
        if _total(widths) > width:
            return _vertical(names, cells)
    rule = ["-" * size for size in widths]
    return [line for row in (names, rule, *cells) for line in _horizontal(row, widths, numeric)]


def _fitted(widths: list[int], numeric: list[bool], width: int) -> list[int]:
    """Narrow the widest text columns until the table fits, or they can go no narrower."""
    for limit in range(max(width, _MIN_WRAP_WIDTH), _MIN_WRAP_WIDTH - 1, -1):
        widths = [
            size if number else min(size, limit)
            for size, number in zip(widths, numeric, strict=True)
        ]
        if _total(widths) <= width:
            break
    return widths


def _horizontal(row: Sequence[str], widths: list[int], numeric: list[bool]) -> list[str]:
    wrapped = (
        textwrap.wrap(cell, size) if _width(cell) > size else [cell]
        for cell, size in zip(row, widths, strict=True)
    )
    return [
        _GAP.join(map(_padded, line, widths, numeric)).rstrip()
        for line in zip_longest(*wrapped, fillvalue="")
    ]


def _vertical(names: list[str], cells: list[list[str]]) -> list[str]:
    size = max(map(_width, names))
    lines = []
    for number, row in enumerate(cells, start=1):
        if len(cells) > 1:
            lines.append(f"-- row {number} ".ljust(size, "-"))
        for name, cell in zip(names, row, strict=True):
            lines.append(f"{_padded(name, size, False)}{_GAP}{cell}".rstrip())
    return lines


def _padded(text: str, size: int, right: bool) -> str:
    padding = " " * (size - _width(text))
    return padding + text if right else text + padding


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)
