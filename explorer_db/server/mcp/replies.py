"""Replies as JSON of bounded size, which says where it is truncated and how to get the rest."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

from explorer_db.api.sql import Page
from explorer_db.errors import QueryError
from explorer_db.server.common.json_values import exact

DEFAULT_ROWS = 100
MAX_ROWS = 1_000
MAX_CHARACTERS = 40_000
MAX_TEXT = 1_000
MAX_ITEMS = 50

_NOTE_CHARACTERS = 500
_MAX_WARNINGS = 10
_SHORTENED = (
    f"Text over {MAX_TEXT:,} characters and lists over {MAX_ITEMS} items are shortened, and "
    "marked [cut: ...]. In run_sql, substr() and unnest() give the rest."
)


class Reply:
    """Fields, then one list that can be read in pages. `cut` has a sentence for each omission."""

    def __init__(self, **fields: object) -> None:
        self.fields = fields
        self.cut: list[str] = []
        self._list: tuple[str, Sequence[object], int, bool] | None = None

    def with_list(self, name: str, items: Sequence[object], offset: int) -> "Reply":
        """End with as many of the items, from `offset` on, as fit."""
        return self.with_page(name, items[offset:], offset, has_more=False)

    def with_page(
        self, name: str, items: Sequence[object], offset: int, *, has_more: bool
    ) -> "Reply":
        """End with as many as fit of the items, which come after `offset` others."""
        self._list = name, items, offset, has_more
        return self

    def shorten(self, value: Any) -> Any:
        """Return a value from a profile, with its long texts and lists shortened."""
        if isinstance(value, str) and len(value) > MAX_TEXT:
            self.cut.append(_SHORTENED)
            return truncate(value, MAX_TEXT)
        if not isinstance(value, list | tuple | dict):
            return value
        marks = []
        if len(value) > MAX_ITEMS:
            self.cut.append(_SHORTENED)
            marks = [f"[cut: {len(value) - MAX_ITEMS:,} more items]"]
        if isinstance(value, dict):
            kept = {self.shorten(key): self.shorten(value[key]) for key in islice(value, MAX_ITEMS)}
            return kept | dict.fromkeys(marks)
        return [*map(self.shorten, value[:MAX_ITEMS]), *marks]

    def records(self, page: Page) -> list[dict[str, Any]]:
        """Return the rows of a page as objects, shortened."""
        names = [column.name for column in page.columns]
        return [dict(zip(names, map(self.shorten, row), strict=True)) for row in page.rows]

    def text(self, warnings: Sequence[str] = ()) -> str:
        """Return the JSON. What qualifies the figures comes before them."""
        notes = {"warnings": first_warnings(warnings), "cut": list(dict.fromkeys(self.cut))}
        budget = MAX_CHARACTERS - _NOTE_CHARACTERS - len(_json(notes | self.fields))
        if budget < 0:
            raise _too_large()
        fields = self.fields
        if self._list:
            name, items, offset, has_more = self._list
            kept = _fitting(items, budget)
            if len(kept) < len(items) or has_more:
                end = offset + len(kept)
                is_full = len(kept) < len(items)
                why = f", as a reply holds {MAX_CHARACTERS:,} characters" if is_full else ""
                notes["cut"].append(
                    f"These are {name} {offset + 1:,} to {end:,}{why}. "
                    f"More follow: call again with offset={end}."
                )
                fields = {"next_offset": end} | fields
            fields = fields | {name: kept}
        return _json({name: lines for name, lines in notes.items() if lines} | fields)


def units_of(page: Page) -> dict[str, str]:
    """Return the units that the columns' names do not give."""
    return {c.name: c.unit for c in page.columns if c.unit and not c.name.endswith(f"_{c.unit}")}


def truncate(text: str, length: int) -> str:
    """Return the start of a text, and how much is left out."""
    if len(text) <= length:
        return text
    return f"{text[:length]}[cut: {len(text) - length:,} more characters]"


def encodable(text: str) -> str:
    """Replace what UTF-8 cannot hold. A file's name need not be valid text."""
    return text.encode(errors="replace").decode()


def first_warnings(warnings: Sequence[str]) -> list[str]:
    """Return the first few distinct warnings, and the number of the others."""
    distinct = list(dict.fromkeys(warnings))
    lines = [truncate(line, MAX_TEXT) for line in distinct[:_MAX_WARNINGS]]
    further = len(distinct) - len(lines)
    return [*lines, f"[cut: {further:,} more]"] if further else lines


def _fitting(items: Sequence[object], budget: int) -> Sequence[object]:
    for count, item in enumerate(items):
        if (budget := budget - len(_json(item)) - 1) < 0:
            if not count:
                raise _too_large()
            return items[:count]
    return items


def _too_large() -> QueryError:
    return QueryError(
        f"Even one row does not fit in a reply of {MAX_CHARACTERS:,} characters. "
        "Ask for fewer columns, shorter values or one trace."
    )


def _json(value: object) -> str:
    text = json.dumps(exact(value), separators=(",", ":"), ensure_ascii=False, default=str)
    return encodable(text)
