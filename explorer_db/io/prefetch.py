"""Prefetches and maps items on background threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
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


def prefetch_several(
    items: Generator[T, None, None], size: Callable[[T], int], enough: int
) -> Generator[T, None, None]:
    """Prefetch items until their sizes are `enough`, so that uneven ones keep both threads busy."""

    def groups() -> Iterator[deque[T]]:
        with closing(items):
            group: deque[T] = deque()
            total = 0
            for item in items:
                group.append(item)
                total += size(item)
                if total >= enough:
                    yield group
                    group, total = deque(), 0
            yield group

    with closing(prefetch(groups())) as prefetched:
        for group in prefetched:
            while group:
                yield group.popleft()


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
