"""Pages of a result as plain Python values, for a program that shows them or sends them on.

Two runs of a query may order tied rows differently, so pages are cut from the cached rows of one.
"""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from explorer_db.common.sql import words
from explorer_db.errors import QueryError, UsageError, collected_warnings, warn
from explorer_db.query.result_prefix import PageColumn, ResultPrefix
from explorer_db.query.saved_views import table_names
from explorer_db.query.statements import code

MAX_CHARACTERS = 32_000_000
"""A page ends early once it has this much text."""

MAX_RESULTS = 32

_MAX_EVICTED = 10_000
_GROWTH = 4
_VOLATILE = frozenset(
    {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "sample", "tablesample"}
    | {"now", "today", "current_date", "current_time", "current_timestamp"}
)

Fetch = Callable[[int, int], ResultPrefix]
"""Runs the query, and takes what `fetch_prefix` takes after the rows."""


@dataclass(frozen=True)
class Page:
    """Rows of numbers, text, flags, lists and dicts. `truncated` tells that more follow."""

    columns: list[PageColumn]
    rows: list[list[Any]]
    truncated: bool


@dataclass(frozen=True, eq=False)
class _Result:
    """`order` has the index in `table` of each row, unless they are in order there."""

    prefix: ResultPrefix
    table: Any
    warnings: list[str]
    order: Any = None
    is_unstable: bool = False

    @classmethod
    def of(cls, fetch: Fetch, before: int, wanted: int) -> "_Result":
        with collected_warnings() as warnings:
            prefix = fetch(before, wanted)
        return cls(prefix, prefix.take(), warnings)

    def page(self, offset: int, limit: int) -> Page | None:
        """Return None if it takes more rows than are cached."""
        if (max_rows := self.prefix.max_rows) is not None:
            if offset >= max_rows:
                raise UsageError(f"Only the first {max_rows:,} rows can be fetched.")
            limit = min(limit, max_rows - offset)
        records: list[list[Any]] = []
        size = 0
        for table_slice in self._slices(offset, limit + 1):
            for record, length in self.prefix.records(table_slice):
                size += length
                if size > MAX_CHARACTERS and not records:
                    raise QueryError(
                        f"One row has over {MAX_CHARACTERS:,} characters. Select less of it."
                    )
                if size > MAX_CHARACTERS or len(records) == limit:
                    return Page(list(self.prefix.columns), records, True)
                records.append(record)
        return Page(list(self.prefix.columns), records, False) if self.prefix.is_complete else None

    def _slices(self, offset: int, count: int) -> Iterator[Any]:
        if self.order is None:
            yield self.table.slice(min(offset, len(self.table)), count)
            return
        import numpy as np

        indices = self.order[offset : offset + count]
        for run in np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1):
            if len(run):
                yield self.table.slice(int(run[0]), len(run))

    def extended_by(self, longer: "_Result") -> "_Result | None":
        """Return a longer run with these rows first and in their order, or None if it lacks one.

        The rest still follow the ORDER BY, as only ties with the last of these can be among them.
        """
        import numpy as np

        own = self._hashes() if self.order is None else self._hashes()[self.order]
        theirs = longer._hashes()
        own_order, their_order = np.argsort(own, kind="stable"), np.argsort(theirs, kind="stable")
        own, theirs = own[own_order], theirs[their_order]
        repeat = np.arange(len(own)) - np.searchsorted(own, own)  # Equal rows pair off in turn.
        found = np.searchsorted(theirs, own) + repeat
        if len(own) and (found.max() >= len(theirs) or (theirs[found] != own).any()):
            return None
        first = np.empty_like(own_order)
        first[own_order] = their_order[found]
        is_new = np.ones(len(theirs), bool)
        is_new[first] = False
        return replace(longer, order=np.concatenate([first, np.flatnonzero(is_new)]))

    def _hashes(self) -> Any:
        import numpy as np

        chunks = self.table.column(self.table.num_columns - 1).chunks
        arrays = (np.frombuffer(c.buffers()[1], np.uint64, len(c), 8 * c.offset) for c in chunks)
        return np.concatenate([np.empty(0, np.uint64), *arrays])


class PageCache:
    """An LRU cache of the results that are being paged through. It is thread-safe."""

    def __init__(self) -> None:
        self._results: dict[Hashable, _Result] = {}  # The one used last is at the end.
        self._evicted: deque[int] = deque(maxlen=_MAX_EVICTED)
        self._lock = threading.Lock()

    def page(self, key: Hashable, fetch: Fetch, offset: int, limit: int, *, renews: bool) -> Page:
        """Return up to `limit` rows after the first `offset`.

        With `renews`, a first page runs the query again, as it may by now give other rows.
        """
        if offset < 0 or limit < 1 or offset + limit >= 2**60:
            raise UsageError("A page needs an offset of 0 or more, and a limit of 1 or more.")
        with self._lock:
            cached = result = self._results.get(key)
            if cached is None and offset and hash(key) in self._evicted:
                warn("The earlier pages were of another run. Begin again at the first page.")
        if result is None or (renews and not offset):
            before = len(result.table) if result and result.is_unstable else offset
            result = replace(_Result.of(fetch, before, limit + 1), is_unstable=before > offset)
            if (
                not offset
                and result.prefix.is_complete
                and len(result.table) <= limit
                and not cached
            ):
                page = result.page(offset, limit)
                if page and not page.truncated:
                    return _with_warnings(page, result)
        result = self._put(key, cached, result)
        while (page := result.page(offset, limit)) is None:
            result = self._put(key, result, self._fetch_more(key, result, fetch, offset, limit))
        return _with_warnings(page, result)

    def clear(self, is_dropped: Callable[[Any], bool] = lambda key: True) -> None:
        """Evict every result, or of those whose keys pass the test."""
        with self._lock:
            self._results = {
                key: each for key, each in self._results.items() if not is_dropped(key)
            }

    def _put(self, key: Hashable, old: _Result | None, new: _Result) -> _Result:
        """Replace `old` with `new`, unless another thread has put its own there first."""
        with self._lock:
            current = self._results.pop(key, None)
            self._results[key] = chosen = new if current is None or current is old else current
            if len(self._results) > MAX_RESULTS:
                del self._results[oldest := next(iter(self._results))]
                self._evicted.append(hash(oldest))
        return chosen

    def _fetch_more(
        self, key: Hashable, cached: _Result, fetch: Fetch, offset: int, limit: int
    ) -> _Result:
        longer = cached
        while True:
            longer = _Result.of(fetch, max(offset, _GROWTH * len(longer.table)), limit + 1)
            if continued := cached.extended_by(longer):
                return continued
            if longer.prefix.is_complete:
                self._put(key, cached, replace(longer, is_unstable=True))
                raise QueryError(
                    "The query gave other values when it ran again for more rows. "
                    "Its whole result is now kept: begin again at the first page."
                )


def is_volatile(sql: str) -> bool:
    """Tell whether a SELECT may give other values though its tables are the same."""
    # The file of a saved query may have been edited.
    return bool(table_names(sql) or _VOLATILE & words(code(sql)))


def _with_warnings(page: Page, result: _Result) -> Page:
    for warning in result.warnings:
        warn(warning)
    return page
