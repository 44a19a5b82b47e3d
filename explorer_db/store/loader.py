"""Stores what readers yield: each recording whole, or not at all."""

import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import cast

import duckdb
import pyarrow as pa

from explorer_db.cancelling import fetch_all
from explorer_db.errors import InputError
from explorer_db.readers.base import Batch, Context, Format, Issue, Recording, Scan, TraceInfo
from explorer_db.readers.faults import blaming
from explorer_db.readers.filters import Filters
from explorer_db.sqltext import file_literal, literal
from explorer_db.store import filtering
from explorer_db.store.duplicates import Originals, only_in
from explorer_db.store.engine import quiet
from explorer_db.store.inserting import Inserter
from explorer_db.store.layout import Link
from explorer_db.store.loaded import ALIAS, LoadedTrace
from explorer_db.store.spans import SPANS, SpanStage


class Loader:
    """Loads recordings one after another into the attached file.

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
        self._originals = Originals(connection)
        self._spared: list[tuple[LoadedTrace, str, Path]] = []
        self._superseded: dict[tuple[str, str], str] = {}
        # By default five row groups of each table wait in memory for the commit.
        connection.execute("SET write_buffer_row_group_count = 1")

    def load(self, format: Format, recording: Recording) -> None:
        """Store a recording. If it is bad or is here already, store nothing and note why."""
        first = recording[0]
        if fuller := self._superseded.get((first.folder, first.name)):
            message = f"It was made from {fuller}, which was loaded instead."
            self.refusals.append(Issue("same_recording", "info", message, path=first.shown))
            return
        expected = format.kind and TraceInfo(first.trace_name, format.kind, first.shown)
        if expected and not self._filters.keeps(expected):
            self.refusals.append(filtering.left_out(expected, self._filters))
            return
        shown = first.shown + (" or a file read with it" if recording[1:] else "")
        self._writer.begin()
        try:
            with blaming(shown), self._workroom() as context:
                traces = self._read(format, recording, context)
                if traces and not self._filters and not any(trace.tables for trace in traces):
                    raise InputError(f"{shown} holds no records.")
                fresh = [trace for trace in traces if self._is_fresh(trace, alone=len(traces) == 1)]
            for name in format.supersedes(recording) if format.supersedes else ():
                self._superseded[first.folder, name] = first.shown
        except InputError as error:
            self.refusals.append(
                Issue("bad_file", "error", str(error), path=_place(recording, str(error)))
            )
            fresh = []
        finally:
            for file in recording:
                file.forget_head()
        if fresh:
            self._writer.commit()
            self.traces += fresh
        else:
            self._writer.rollback()
        while self._spared:
            original, table, path = self._spared.pop()
            self._store(original, Scan(table, f"FROM read_parquet({file_literal(path)})"))

    @contextmanager
    def _workroom(self) -> Iterator[Context]:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        with quiet(self._writer.cursor()) as cursor:
            cursor.execute("CREATE SCHEMA workroom; USE workroom")
            try:
                yield Context(cursor, folder, self._threads, self._filters)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(duckdb.Error):  # The error that ended the work says more.
                    cursor.execute("USE main; DROP SCHEMA workroom CASCADE")

    def _read(self, format: Format, recording: Recording, context: Context) -> list[LoadedTrace]:
        traces: list[LoadedTrace] = []
        items = format.read(recording, context)
        spans = SpanStage(self._writer)
        is_kept = True
        try:
            for item in items:
                if isinstance(item, TraceInfo) and not (is_kept := self._filters.keeps(item)):
                    self.refusals.append(filtering.left_out(item, self._filters))
                    if format.kind:
                        break
                elif not is_kept:
                    continue
                elif isinstance(item, TraceInfo):
                    self._store_spans(spans, traces)
                    last = (traces or self.traces)[-1:]
                    id = last[0].id + 1 if last else 1
                    traces.append(LoadedTrace(id, item, item.format or format.name))
                    filtering.mark(traces[-1], self._filters)
                elif isinstance(item, Issue) and not traces:
                    self.refusals.append(item)
                elif isinstance(item, Issue):
                    traces[-1].report(item)
                elif not self._filters.wants(item.table):
                    continue
                elif item.table == SPANS:
                    spans.add(item)
                else:
                    self._store(traces[-1], item)
            self._store_spans(spans, traces)
        finally:
            spans.close()
            if isinstance(items, Generator):
                items.close()
        return traces

    def _store_spans(self, spans: SpanStage, traces: list[LoadedTrace]) -> None:
        for schema, items in groupby(spans.drain(), _schema_of):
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

    def _is_fresh(self, trace: LoadedTrace, *, alone: bool) -> bool:
        original = self._originals.find(trace)
        if original is None:
            return True
        for table in only_in(trace, original):  # Set aside, to outlast the rollback.
            path = self._scratch / f"spared-{original.id}-{table}.parquet"
            rows = f"SELECT * EXCLUDE (trace_id) FROM {trace.rows(table)}"
            fetch_all(self._writer, f"COPY ({rows}) TO {literal(str(path))}")
            self._spared.append((original, table, path))
            message = "The table comes from this form of the recording, as the other lacks it."
            original.report(Issue("other_form", "info", message, 1, table, trace.info.path))
        for table in () if alone else trace.tables:  # Alone, it is rolled back.
            self._writer.execute(f"DELETE FROM {ALIAS}.{table} WHERE trace_id = {trace.id}")
        message = f"It is the same recording as {original.info.path}, which was loaded instead."
        self.refusals.append(Issue("same_recording", "info", message, path=trace.info.path))
        for issue, count in trace.issues.items():
            if issue.code == "dropped_events":  # True of the recording, in whichever form.
                original.issues[issue] += count
        return False


def _schema_of(item: Batch | Issue) -> pa.Schema | None:
    return item.rows.schema if isinstance(item, Batch) else None


def _place(recording: Recording, message: str) -> str:
    """Return the file of a recording that an error blames, or else their folder."""
    blamed = [file.shown for file in recording if file.shown in message]
    return max(blamed, key=len) if blamed else recording[0].folder.rstrip("/")
