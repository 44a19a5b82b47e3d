"""Prefetches and maps items on background threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def prefetch(items: Iterator[T]) -> Generator[T, None, None]:
    """Produce each item on another thread while the caller uses the one before. None is no item.

    A DuckDB cursor serves one thread at a time, so `items` must share none with the caller. Closing
    the result waits for the thread, and then closes `items`.
    """
    try:
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(next, items, None)
            while (item := pending.result()) is not None:
                pending = pool.submit(next, items, None)
                yield item
    finally:
        # After a second Ctrl-C the thread may still be in it.
        if isinstance(items, Generator) and not getattr(items, "gi_running", False):
            items.close()


def parallel_map(work: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R]:
    """Yield the result for each item in order, while the next few are worked on."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
