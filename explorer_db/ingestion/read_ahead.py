"""Runs the readers, and lets small recordings be decoded on other threads before their turn."""

import shutil
import tempfile
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from explorer_db.common.connection import quiet
from explorer_db.common.lru import LruCache
from explorer_db.common.sql import identifier
from explorer_db.readers.base import Batch, Context, Format, Item, Recording, Scan, TraceInfo
from explorer_db.readers.filters import Filters

SMALL_BYTES = 8 << 20
"""A larger recording is read in its turn, and has the threads and their memory to itself."""
HELD_BYTES = 16 << 20
"""A reader that is ahead of its turn pauses once its rows take this much."""

_GZIP_RATIO = 10


@dataclass(frozen=True)
class Tools:
    """What the readings of one ingest share."""

    connection: duckdb.DuckDBPyConnection
    scratch: Path
    threads: int
    filters: Filters
    memo: LruCache


class Reading:
    """One recording's items, less the tables and the rows of traces that the filters turn down.

    `held` has those that were read ahead, which with `is_whole` are all of them.
    """

    def __init__(self, format: Format, recording: Recording, tools: Tools) -> None:
        self.format = format
        self.recording = recording
        self.held: deque[Item] = deque()
        self.is_whole = False
        self._tools = tools
        self._threads = tools.threads
        self._cursor = tools.connection.cursor()
        self._items = self._read()
        self._folder: Path | None = None
        self._ahead: Future[None] | None = None
        self._failure: BaseException | None = None
        self._is_stopped = False

    def start(self, pool: ThreadPoolExecutor) -> None:
        """Begin in one of the pool's threads, if the recording is small."""
        with suppress(OSError):  # Reading it will say what is wrong.
            size = sum(file.size * (_GZIP_RATIO if file.gzipped else 1) for file in self.recording)
            if size <= SMALL_BYTES:
                self._threads = 1
                self._ahead = pool.submit(self._read_ahead)

    def wait(self) -> None:
        """Wait until the other thread, if any, has let go."""
        if self._ahead:
            self._ahead.result()

    def __iter__(self) -> Iterator[Item]:
        while self.held:
            yield self.held.popleft()
        if self._failure:
            raise self._failure
        yield from self._items

    def stop(self) -> None:
        """Ask the other thread to end early."""
        self._is_stopped = True
        if self._ahead and not self._ahead.cancel() and not self._ahead.done():
            self._cursor.interrupt()

    def close(self) -> None:
        """End the reader, and clear away what it worked with."""
        self.stop()
        if self._ahead and not self._ahead.cancelled():
            self._ahead.result()
        self._items.close()
        self.held.clear()
        for file in self.recording:
            file.forget_head()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
            with suppress(duckdb.Error):  # The error that ended the work says more.
                schema = identifier(self._folder.name)
                self._cursor.execute(f"USE main; DROP SCHEMA {schema} CASCADE")
        self._cursor.close()

    def _read_ahead(self) -> None:
        size = 0
        try:
            for item in self._items:
                self.held.append(item)
                size += item.rows.get_total_buffer_size() if isinstance(item, Batch) else 0
                # What a scan reads may be gone once the reader moves on.
                if isinstance(item, Scan) or size > HELD_BYTES or self._is_stopped:
                    return
            self.is_whole = True
        except BaseException as error:
            self._failure = error

    def _read(self) -> Generator[Item]:
        tools, first, kind = self._tools, self.recording[0], self.format.kind
        if kind and not tools.filters.keeps(told := TraceInfo(first.trace_name, kind, first.shown)):
            yield told
            return
        self._folder = Path(tempfile.mkdtemp(prefix="workroom_", dir=tools.scratch))
        schema = identifier(self._folder.name)
        quiet(self._cursor).execute(f"CREATE SCHEMA {schema}; USE {schema}")
        context = Context(self._cursor, self._folder, self._threads, tools.filters, tools.memo)
        items, is_kept = self.format.read(self.recording, context), True
        try:
            for item in items:
                if isinstance(item, TraceInfo):
                    is_kept = tools.filters.keeps(item)
                    yield item
                    if kind and not is_kept:
                        return
                elif is_kept and (
                    not isinstance(item, Batch | Scan) or tools.filters.wants(item.table)
                ):
                    yield item
        finally:
            if isinstance(items, Generator):
                items.close()


def readings(recordings: Iterable[tuple[Format, Recording]], tools: Tools) -> Generator[Reading]:
    """Yield a reading of each recording in order, and close it when the next is asked for."""
    listed = deque(recordings)
    reach = tools.threads if tools.threads > 1 and len(listed) > 1 else 0
    coming: deque[Reading] = deque()
    with ThreadPoolExecutor(tools.threads) as pool:
        try:
            while listed or coming:
                while listed and len(coming) <= reach:
                    coming.append(Reading(*listed.popleft(), tools))
                    if reach:
                        coming[-1].start(pool)
                coming[0].wait()
                with closing(coming.popleft()) as reading:
                    yield reading
        finally:
            for reading in coming:
                reading.stop()
            for reading in coming:
                reading.close()
