"""Stores what readers yield: each recording whole, or not at all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, cast

import duckdb

from explorer_db.common.issues import Issue
from explorer_db.common.lru import LruCache
from explorer_db.errors import InputError
from explorer_db.ingestion import filters as filtering
from explorer_db.ingestion.batcher import Pool, poolable
from explorer_db.ingestion.dedupe.removal import remove_duplicates
from explorer_db.ingestion.inserter import Inserter
from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace
from explorer_db.ingestion.read_ahead import Reading, Tools, readings
from explorer_db.io.errors import input_errors
from explorer_db.readers.base import Batch, Format, Recording, Scan, TraceInfo
from explorer_db.readers.filters import Filters
from explorer_db.store.layout import Link

if TYPE_CHECKING:
    import pyarrow as pa

    from explorer_db.ingestion.spans.stage import SpanStage


class Loader:
    """Loads recordings into the attached file, in their order whichever is decoded first.

    With `link`, files that outlive the ingest are left in place. `refusals` has an issue for each
    recording that was not stored.
    """

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        scratch: Path,
        threads: int,
        filters: Filters,
        *,
        link: bool,
    ) -> None:
        self.traces: list[LoadedTrace] = []
        self.refusals: list[Issue] = []
        self._writer = connection
        self._scratch = scratch
        self._threads = threads
        self._filters = filters
        self._link = link
        self._pool = Pool(connection, partial(filtering.condition, filters, "device"))
        self._superseded: dict[tuple[str, str], str] = {}
        # By default five row groups of each table wait in memory for the commit.
        connection.execute("SET write_buffer_row_group_count = 1")

    def load(
        self, recordings: Sequence[tuple[Format, Recording]], on_done: Callable[[Recording], None]
    ) -> None:
        """Store recordings. Of one that is bad or is here already, store nothing and note why."""
        tools = Tools(self._writer, self._scratch, self._threads, self._filters, LruCache())
        with closing(readings(recordings, tools)) as each:
            for reading in each:
                first = reading.recording[0]
                if fuller := self._superseded.get((first.folder, first.name)):
                    message = f"It was made from {fuller}, which was loaded instead."
                    self.refusals.append(Issue("same_recording", "info", message, path=first.shown))
                elif not self._pooled(reading):
                    self._load(reading)
                on_done(reading.recording)
        self._pool.flush()
        self.traces, duplicates = remove_duplicates(self._writer, self.traces)
        self.refusals += duplicates

    def _pooled(self, reading: Reading) -> bool:
        """Take a small device trace, with no statement run."""
        if not reading.is_whole or not reading.held or self._filters.cuts("device"):
            return False
        info, *items = reading.held
        if not isinstance(info, TraceInfo) or info.kind != "device":
            return False
        if any(isinstance(item, TraceInfo) for item in items) or not (rows := poolable(items)):
            return False
        trace = self._begun(info, reading.format, [])
        for item in items:
            if isinstance(item, Issue):
                trace.report(item)
        trace.tables.update(table for table, _ in rows)
        self.traces.append(trace)
        self._pool.add(trace.id, rows)
        return True

    def _load(self, reading: Reading) -> None:
        format, recording = reading.format, reading.recording
        first = recording[0]
        shown = first.shown + (" or a file read with it" if recording[1:] else "")
        if not reading.is_whole or any(isinstance(item, Batch) for item in reading.held):
            self._pool.flush()  # The rows keep their order.
        self._writer.begin()
        try:
            with input_errors(shown):
                traces = self._read(reading)
                if traces and not self._filters and not any(trace.tables for trace in traces):
                    if not traces[0].info.exported_from:
                        raise InputError(f"{shown} holds no records.")
                    message = f"{shown} is an export whose layout has no place for its records."
                    self.refusals.append(Issue("skipped_file", "info", message, path=first.shown))
                    traces = []
            for name in format.supersedes(recording) if format.supersedes else ():
                self._superseded[first.folder, name] = first.shown
        except InputError as error:
            self.refusals.append(
                Issue("bad_file", "error", str(error), path=_place(recording, str(error)))
            )
            traces = []
        if traces:
            self._writer.commit()
            self.traces += traces
        else:
            self._writer.rollback()

    def _begun(self, info: TraceInfo, format: Format, before: list[LoadedTrace]) -> LoadedTrace:
        last = (before or self.traces)[-1:]
        trace = LoadedTrace(last[0].id + 1 if last else 1, info, info.format or format.name)
        filtering.mark(trace, self._filters)
        return trace

    def _read(self, reading: Reading) -> list[LoadedTrace]:
        traces: list[LoadedTrace] = []
        spans: SpanStage | None = None
        with ExitStack() as stack:
            for item in reading:
                if isinstance(item, TraceInfo) and not self._filters.keeps(item):
                    self.refusals.append(filtering.left_out(item, self._filters))
                elif isinstance(item, TraceInfo):
                    self._store_spans(spans, traces)
                    traces.append(self._begun(item, reading.format, traces))
                elif isinstance(item, Issue) and not traces:
                    self.refusals.append(item)
                elif isinstance(item, Issue):
                    traces[-1].report(item)
                elif item.table == SPANS:
                    spans = spans or stack.enter_context(closing(_span_stage(self._writer)))
                    spans.add(item)
                else:
                    self._store(traces[-1], item)
            self._store_spans(spans, traces)
        return traces

    def _store_spans(self, spans: SpanStage | None, traces: list[LoadedTrace]) -> None:
        for schema, items in groupby(spans.drain() if spans else (), _schema_of):
            if schema is None:
                for issue in items:
                    traces[-1].report(cast("Issue", issue))
                continue
            inserter = self._inserter(traces[-1], SPANS)
            if inserter.in_any_order(cast("Batch", batch).rows for batch in items):
                traces[-1].tables.add(SPANS)

    def _inserter(self, trace: LoadedTrace, table: str) -> Inserter:
        keep = partial(filtering.condition, self._filters, trace.info.kind, table)
        return Inserter(self._writer, table, trace.id, keep)

    def _store(self, trace: LoadedTrace, item: Batch | Scan) -> None:
        inserter = self._inserter(trace, item.table)
        if isinstance(item, Scan) and self._filters:
            columns = self._writer.sql(item.select).columns
            if kept := filtering.condition(self._filters, trace.info.kind, item.table, columns):
                item = replace(item, select=f"SELECT * FROM ({item.select}) WHERE {kept}")
        if isinstance(item, Batch):
            count = inserter.in_order(item.rows)
        elif item.in_place and self._link:
            [(count,)] = self._writer.execute(f"SELECT EXISTS ({item.select})").fetchall()
            trace.links += [Link(item.table, trace.id, item.select)] if count else []
        else:
            count = inserter.select(item.select)
        if count:
            trace.tables.add(item.table)


def _span_stage(writer: duckdb.DuckDBPyConnection) -> SpanStage:
    from explorer_db.ingestion.spans.stage import SpanStage  # It imports numpy and pyarrow.

    return SpanStage(writer)


def _schema_of(item: Batch | Issue) -> pa.Schema | None:
    return item.rows.schema if isinstance(item, Batch) else None


def _place(recording: Recording, message: str) -> str:
    """Return the file of a recording that an error blames, or else their folder."""
    blamed = [file.shown for file in recording if file.shown in message]
    return max(blamed, key=len) if blamed else recording[0].folder.rstrip("/")
