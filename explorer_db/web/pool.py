"""Keeps profiles open between requests, until their files change or others need the room."""

import os
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import explorer_db
from explorer_db.errors import collected_warnings
from explorer_db.store.engine import parse_size, query_limit
from explorer_db.web.library import Library
from explorer_db.web.settings import Settings, Source

MOST_IDLE = 12
PRIVATE_AT_ONCE = 4
"""How many statements of people's own run at once. They divide the memory limit among them."""

_MOST_ROWS = 10**10
_LEAST_MEMORY = 64_000_000


@dataclass(eq=False)
class _Entry:
    name: str
    trace: str | None
    is_private: bool
    stamp: Hashable
    users: int = 0
    profile: explorer_db.Profile | None = None
    opening: threading.Lock = field(default_factory=threading.Lock)


class Pool:
    """Lends confined profiles.

    DuckDB's memory limit and threads belong to a whole database. So a person's own SQL gets a
    `private` one, where it can exhaust neither for anyone else, and saved queries share another.
    """

    def __init__(self, settings: Settings, library: Library) -> None:
        self.limits = explorer_db.Limits(seconds=settings.long_seconds, rows=_MOST_ROWS)
        given = settings.memory_limit or os.environ.get("EXPLORER_DB_MEMORY_LIMIT")
        self.memory = parse_size(given or query_limit(), "The memory limit")
        self._settings = settings
        self._library = library
        self._entries: list[_Entry] = []  # The one used last is at the end.
        self._lock = threading.Lock()

    @contextmanager
    def lend(
        self, name: str, trace: str | None = None, *, private: bool = False
    ) -> Iterator[explorer_db.Profile]:
        """Give the profile as it is now. A request that has the one before finishes with that."""
        source, stamp = self._library.find(name)
        entry = self._take(_Entry(name, trace, private, stamp))
        try:
            with entry.opening:
                entry.profile = entry.profile or self._open(source, entry)
            yield entry.profile
        finally:
            with self._lock:
                entry.users -= 1
            self._trim()

    def drop(self, name: str | None = None) -> None:
        """Close a profile, or all, as soon as no request is using it."""
        with self._lock:
            for entry in self._entries:
                if name in (None, entry.name):
                    entry.stamp = _GONE
        self._trim()

    def _take(self, wanted: _Entry) -> _Entry:
        with self._lock:
            chosen = wanted
            for entry in self._entries:
                if entry.name != wanted.name:
                    continue
                if entry.stamp != wanted.stamp:
                    entry.stamp = _GONE
                elif (entry.trace, entry.is_private) == (wanted.trace, wanted.is_private):
                    chosen = chosen if entry.is_private and entry.users else entry
            self._entries = [*(entry for entry in self._entries if entry is not chosen), chosen]
            chosen.users += 1
        return chosen

    def _trim(self) -> None:
        with self._lock:
            idle = [entry for entry in self._entries if not entry.users]
            kept = [each for each in idle if each.profile and each.stamp is not _GONE][-MOST_IDLE:]
            closed = [entry for entry in idle if entry not in kept]
            self._entries = [entry for entry in self._entries if entry not in closed]
        for entry in closed:
            if entry.profile:
                entry.profile.close()

    def _open(self, source: Source, entry: _Entry) -> explorer_db.Profile:
        share = max(self.memory // PRIVATE_AT_ONCE, _LEAST_MEMORY)
        with collected_warnings():  # The capture's losses belong to the report, not to a query.
            return explorer_db.open(
                source.locations,
                trace=entry.trace,
                filters=source.filters,
                workspace=self._settings.workspace,
                memory_limit=share if entry.is_private else self.memory,
                queries=self._settings.queries,
                confined=self.limits,
            )


_GONE = object()
