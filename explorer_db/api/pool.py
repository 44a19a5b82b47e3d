"""An LRU pool of open profiles. One is closed when its files change or memory is short."""

import mmap
import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from explorer_db.api.open import open
from explorer_db.api.profile import Profile
from explorer_db.api.served_profiles import Registry
from explorer_db.api.sources import NamedSource
from explorer_db.api.worker import WorkerProcess
from explorer_db.common.memory import MIN_MEMORY_LIMIT, query_bytes
from explorer_db.common.progress import Progress, silent
from explorer_db.common.tags import Where, checked_where
from explorer_db.errors import collected_warnings
from explorer_db.query.limits import Limits
from explorer_db.query.pages import PageCache

MAX_IDLE = 12
MAX_WORKERS = 4
"""How many worker processes run clients' SQL at once. They divide the memory limit among them."""

_MAX_IDLE_WHEN_FULL = 2  # Enough for a diff.
_MIN_FULL_BYTES = 500_000_000  # A lower limit bounds DuckDB alone.
_MAX_ROWS = 10**10
_STALE = object()


@dataclass(eq=False)
class _Entry:
    name: str
    trace: str | None
    where: dict[str, list[str]]
    is_worker: bool
    version: Hashable
    users: int = 0
    profile: Profile | WorkerProcess | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def scope(self) -> Hashable:
        """What chooses its traces."""
        return self.trace, repr(sorted(self.where.items()))


class Pool:
    """Open, confined profiles.

    DuckDB's memory limit and threads belong to a whole database. So a client's SQL has one to
    itself, where it can exhaust neither for anyone else, and saved queries share another.
    """

    def __init__(
        self,
        registry: Registry,
        *,
        workspace: Path | None,
        queries: Sequence[Path],
        memory_limit: str | int | None,
        time_limit: float,
    ) -> None:
        self._options = {
            "workspace": workspace,
            "queries": queries,
            "confined": Limits(time_limit=time_limit, rows=_MAX_ROWS),
        }
        self._memory = query_bytes(memory_limit)
        self._registry = registry
        self._entries: list[_Entry] = []  # The one used last is at the end.
        self._pages = PageCache()
        self._lock = threading.Lock()

    def acquire(
        self, name: str, trace: str | None = None, where: Where | None = None
    ) -> AbstractContextManager[Profile]:
        """Use the profile's current version. A request that holds an older one finishes with it."""
        return self._acquire(name, trace, where, is_worker=False)

    def acquire_worker(
        self, name: str, trace: str | None = None, where: Where | None = None
    ) -> AbstractContextManager[WorkerProcess]:
        """Use it in a worker process that no other request is using."""
        return self._acquire(name, trace, where, is_worker=True)

    def load(self, name: str, progress: Progress) -> None:
        """Open the profile for later requests. `progress` stops an ingest by raising an error."""
        listeners = [progress]  # The open profile keeps its callback, and must not call this one.
        try:
            with self._acquire(name, None, None, False, lambda *news: listeners[-1](*news)):
                pass
        finally:
            listeners.append(silent)

    @contextmanager
    def _acquire(
        self,
        name: str,
        trace: str | None,
        where: Where | None,
        is_worker: bool,
        progress: Progress = silent,
    ) -> Iterator[Any]:
        source, version = self._registry.find(name)
        entry = self._check_out(_Entry(name, trace, checked_where(where), is_worker, version))
        try:
            with entry.lock:
                entry.profile = entry.profile or self._open(source, entry, version, progress)
            yield entry.profile
        finally:
            with self._lock:
                entry.users -= 1
            self._evict()

    def drop(self, name: str | None = None) -> None:
        """Close a profile, or all, as soon as no request is using it."""
        with self._lock:
            for entry in self._entries:
                if name in (None, entry.name):
                    entry.version = _STALE
        self._pages.clear(lambda key: name in (None, key[0][0]))
        self._evict()

    def _check_out(self, wanted: _Entry) -> _Entry:
        with self._lock:
            chosen = wanted
            for entry in self._entries:
                if entry.name != wanted.name:
                    continue
                has_ended = isinstance(entry.profile, WorkerProcess) and not entry.profile.is_alive
                if has_ended or entry.version != wanted.version:
                    entry.version = _STALE
                elif (entry.scope, entry.is_worker) == (wanted.scope, wanted.is_worker):
                    chosen = chosen if entry.is_worker and entry.users else entry
            self._entries = [*(entry for entry in self._entries if entry is not chosen), chosen]
            chosen.users += 1
        return chosen

    def _evict(self) -> None:
        """An idle database keeps the blocks that it has read, up to the whole limit each."""
        is_full = _resident_bytes() > max(self._memory, _MIN_FULL_BYTES)
        max_idle = _MAX_IDLE_WHEN_FULL if is_full else MAX_IDLE
        with self._lock:
            idle = [entry for entry in self._entries if not entry.users]
            kept = [each for each in idle if each.profile and each.version is not _STALE][
                -max_idle:
            ]
            closed = [entry for entry in idle if entry not in kept]
            self._entries = [entry for entry in self._entries if entry not in closed]
        for entry in closed:
            if entry.profile:
                entry.profile.close()

    def _open(
        self, source: NamedSource, entry: _Entry, version: Hashable, progress: Progress
    ) -> Profile | WorkerProcess:
        options: dict[str, Any] = {
            "source": source.locations,
            "trace": entry.trace,
            "where": entry.where,
            "filters": source.filters,
            **self._options,
        }
        if entry.is_worker:
            # Filling the cache may outlast the time limit, which would end the other process.
            with self.acquire(entry.name, entry.trace, entry.where):
                share = max(self._memory // MAX_WORKERS, MIN_MEMORY_LIMIT)
                key = entry.name, entry.scope, version
                return WorkerProcess(**options, pages=self._pages, key=key, memory_limit=share)
        with collected_warnings():  # The capture's losses belong to the report, not to a query.
            return open(**options, memory_limit=self._memory, progress=progress)


def _resident_bytes() -> int:
    """Return the memory that this process holds now, or 0 where the system does not say."""
    try:
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0
