"""The memory limit, and how it is shared between DuckDB and the threads."""

import os
import re
import sys
from dataclasses import dataclass

from explorer_db.common.cgroup import memory_limits
from explorer_db.errors import UsageError

MIN_MEMORY_LIMIT = 64_000_000

_UNITS = {"k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?)b?|b)\s*", re.IGNORECASE)
_MIN_SHARE = 160_000_000  # What DuckDB needs to write the widest table.
_PYTHON_BYTES = 280_000_000  # The interpreter, its libraries, and what allocators hold back.
_BATCH_BYTES = 55_000_000  # A thread's batch in flight, outside DuckDB.
_THREAD_BYTES = 160_000_000
_INGEST_SHARE = 0.75  # The most of the memory that an ingest takes unasked.


@dataclass(frozen=True)
class Budget:
    """How a limit on the whole process is shared out."""

    duckdb_bytes: int
    threads: int

    @classmethod
    def within(cls, limit: str | int) -> "Budget":
        """Share out a limit given in bytes, or as text such as `2GB`."""
        total = parse_size(limit, "The memory limit")
        if total < MIN_MEMORY_LIMIT:
            raise UsageError(f"The memory limit of {limit} is too small: the least is 64MB.")
        threads = max(1, min(_cores(), (total - _PYTHON_BYTES) // _THREAD_BYTES))
        share = min(int(total * 0.85), total - _PYTHON_BYTES - threads * _BATCH_BYTES)
        return cls(max(share, min(total, _MIN_SHARE)), threads)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parse_size(size: str | int, what: str) -> int:
    """Return the bytes in a size such as `500MB` or `2GiB`."""
    if isinstance(size, int):
        return size
    match = _SIZE.fullmatch(size)
    if match is None:
        raise UsageError(f"{what} must be a size such as 500MB or 4GB, not {size!r}.")
    base = 1024 if match[3] else 1000
    return int(float(match[1]) * (base ** _UNITS[match[2].lower()] if match[2] else 1))


def ingest_limit() -> int:
    """Return the limit for an ingest when none is given: enough for up to eight threads.

    An ingest streams, so more memory would only fill with blocks that are already on disk.
    """
    wanted = _PYTHON_BYTES + _THREAD_BYTES * min(max(_cores(), 2), 8)
    return max(min(wanted, int(_memory() * _INGEST_SHARE)), MIN_MEMORY_LIMIT)


def query_limit() -> int:
    """Return the limit for queries when none is given: half of the memory that we may use."""
    return max(_memory() // 2, MIN_MEMORY_LIMIT)


def _memory() -> int:
    """Return the machine's memory, or the lowest limit of a container or a job if that is less."""
    total = 8 << 30
    if sys.platform != "win32":
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([total, *memory_limits()])


def query_bytes(limit: str | int | None) -> int:
    """Return the limit given, else EXPLORER_DB_MEMORY_LIMIT, else the default for queries."""
    given = limit or os.environ.get("EXPLORER_DB_MEMORY_LIMIT")
    return parse_size(given or query_limit(), "The memory limit")


def budget_for(limit: str | int | None, default: int) -> Budget:
    """Return the budget for the limit given, else EXPLORER_DB_MEMORY_LIMIT, else the default."""
    if limit is None:
        limit = os.environ.get("EXPLORER_DB_MEMORY_LIMIT") or default
    return Budget.within(limit)
