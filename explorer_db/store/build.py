"""Builds one profile's file from captures, and puts it in place only when it is whole."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Protocol

import duckdb

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.connection import Budget, budget_for, connect, ingest_limit
from explorer_db.common.issues import Issue
from explorer_db.common.progress import Progress
from explorer_db.errors import InputError, StoreError
from explorer_db.ingestion.file_changes import Watch
from explorer_db.ingestion.load import Loader
from explorer_db.ingestion.loaded_trace import ALIAS, LoadedTrace
from explorer_db.ingestion.losses import losses, summarised, with_path
from explorer_db.ingestion.monitor_clock import date_logs
from explorer_db.ingestion.rollups import derive
from explorer_db.io.errors import cause_of, damaged_parquet
from explorer_db.io.files import InputFile
from explorer_db.io.temporary import staging
from explorer_db.readers.base import Recording
from explorer_db.readers.detection import Findings, discover
from explorer_db.readers.filters import NO_FILTERS, Filters
from explorer_db.store import layout
from explorer_db.store.paths import name_taken, writable_by_duckdb
from explorer_db.store.publish import publish
from explorer_db.store.template import create_described
from explorer_db.version import __version__


class Share(Protocol):
    """One part's share of a job, whose recordings were found beforehand."""

    findings: Findings

    def take(self, traces: Sequence[LoadedTrace], issues: list[Issue]) -> None:
        """See what was loaded, and take away the issues that belong to the job as a whole."""


POSTPONED_FROM_BYTES = 8 << 20
"""Roll-ups of less Parquet than this cost less than opening it a second time."""


@dataclass(frozen=True)
class Options:
    """How to ingest. An entry `for_cache` has no comments, and leaves Parquet files in place."""

    name: str
    memory_limit: str | int | None
    progress: Progress
    replace: bool = False
    strict: bool = False
    for_cache: bool = False
    may_postpone: bool = False
    monitor_start_ns: int | None = None
    filters: Filters = NO_FILTERS
    share: Share | None = None


def ingest(
    captures: Sequence[Path], files: Sequence[InputFile], target: Path, options: Options
) -> list[str]:
    """Write the profile of the captures' files to `target`, and return its losses."""
    budget = budget_for(options.memory_limit, ingest_limit())
    with _explained(captures, target, options.name):
        if target.exists() and not options.replace:
            raise FileExistsError
        with staging(writable_by_duckdb(target.parent)) as scratch:
            options.progress("Looking at the files", None)
            findings = options.share.findings if options.share else discover(files, scratch)
            if not findings.recordings:
                raise nothing_loaded(captures, [issue.message for issue in findings.issues])
            lost = _build(captures, findings, scratch / target.name, budget, options)
            publish(scratch / target.name, target, replace=options.replace)
    return lost


def _build(
    captures: Sequence[Path], findings: Findings, path: Path, budget: Budget, options: Options
) -> list[str]:
    meter = _Meter([recording for _, recording in findings.recordings], options.progress)
    with closing(connect(budget, path.with_name("spill"))) as connection:
        if all(format.name == "parquet" for format, _ in findings.recordings):
            # Each check would otherwise parse the footers again.
            connection.execute("SET GLOBAL parquet_metadata_cache = true")
        create = layout.create if options.for_cache else create_described
        create(connection, path, ALIAS, meter.total)
        loader = Loader(
            connection, path.parent, budget.threads, options.filters, link=options.for_cache
        )
        watch = Watch(file for _, recording in findings.recordings for file in recording)
        loader.load(findings.recordings, meter.finish)
        issues = [*loader.refusals, *findings.issues, *watch.issues()]
        if options.share:
            options.share.take(loader.traces, issues)
        if not loader.traces:
            raise nothing_loaded(captures, [issue.message for issue in issues])
        if not options.share and not any(trace.has_records for trace in loader.traces):
            of_traces = (
                replace(issue, message=with_path(issue.path or trace.info.path, issue.message))
                for trace in loader.traces
                for issue in trace.issues
            )
            errors = [each for each in (*issues, *of_traces) if each.is_loss]
            if errors:
                raise nothing_loaded(captures, [issue.message for issue in errors])
        date_logs(loader.traces, options.monitor_start_ns)

        options.progress("Deriving summaries", None)
        in_place = options.may_postpone and all(each.format == "parquet" for each in loader.traces)
        postpone = in_place and meter.total >= POSTPONED_FROM_BYTES
        work = partial(
            derive, connection, options.name, loader.traces, issues, options.filters, postpone
        )
        postponed = CancellableCall(connection, work).result()
        lost = losses(connection)
        if lost and options.strict:
            raise InputError(f"Nothing was stored, because of --strict:\n{summarised(lost)}")

        options.progress("Writing the profile", None)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        links = [link for trace in loader.traces for link in trace.links]
        manifest = layout.Manifest(__version__, created, layout.current_columns(), links, postponed)
        layout.seal(connection, ALIAS, manifest)
    return lost


def nothing_loaded(captures: Sequence[Path], reasons: Sequence[str]) -> InputError:
    """Return the error for captures that gave no trace."""
    if len(reasons) == 1:
        return InputError(reasons[0])
    where = ", ".join(map(str, captures))
    return InputError(f"There is no profile to read in {where}.\n{summarised(reasons)}".strip())


@contextmanager
def _explained(captures: Sequence[Path], target: Path, name: str) -> Iterator[None]:
    """Word the failures that are not the fault of an input file."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # What DuckDB makes of a Ctrl-C that it noticed.
            raise KeyboardInterrupt from None
        raise
    except (duckdb.Error, OSError) as error:
        if isinstance(error, FileExistsError) and target.exists():
            raise name_taken(name) from None
        if damaged := damaged_parquet(error, ", ".join(map(str, captures))):  # One left in place.
            raise damaged from None
        cause = cause_of(error)
        if isinstance(error, duckdb.OutOfMemoryException) or "Out of Memory" in cause:
            cause = "the ingest ran out of memory or spill space. Raise --memory-limit"
        raise StoreError(f"Nothing was stored in {target.parent}: {cause}.") from None


class _Meter:
    """Turns the bytes that readers take, on any thread, into a fraction of the whole."""

    def __init__(self, recordings: Sequence[Recording], progress: Progress) -> None:
        self._left = {files[0]: sum(file.size for file in files) for files in recordings}
        self.total = sum(self._left.values())
        self._progress = progress
        self._done = 0
        self._lock = threading.Lock()
        for files in recordings:
            for file in files:
                file.on_read = partial(self._advance, files)
        self._advance(recordings[0], 0)

    def finish(self, files: Recording) -> None:
        self._advance(files, self.total)

    def _advance(self, files: Recording, count: int) -> None:
        activity = f"Reading {files[0].relative.name if len(files) == 1 else files[0].folder}"
        with self._lock:
            count = min(count, self._left[files[0]])
            self._left[files[0]] -= count
            self._done += count
            self._progress(activity, self._done / max(self.total, 1))
