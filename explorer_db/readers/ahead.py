"""Lets two stages of a stream work at the same time."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Make each item in another thread while the caller uses the one before. None is no item.

    A DuckDB cursor serves one thread at a time, so `items` must share none with the caller. Closing
    the result waits for the thread, and then closes `items`.
    """
    try:
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, items, None)
            while (item := coming.result()) is not None:
                coming = pool.submit(next, items, None)
                yield item
    finally:
        # After a second Ctrl-C the thread may still be in it.
        if isinstance(items, Generator) and not getattr(items, "gi_running", False):
            items.close()
