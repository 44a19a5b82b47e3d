"""Reads a folder of files, and says how that ended.

A load, a load with its losses counted, and a refusal that names the file are allowed.
"""

import re
import traceback
from contextlib import closing
from dataclasses import dataclass
from functools import cache

import duckdb
import pyarrow as pa

import explorer_db
from explorer_db.common.issues import Issue
from explorer_db.definitions.tables import all_tables
from explorer_db.errors import ExplorerError, InputError, collected_warnings
from explorer_db.io.discovery import list_files
from explorer_db.io.errors import input_errors
from explorer_db.readers.base import Batch, Context, Scan
from explorer_db.readers.detection import discover

ALLOWED = ("loaded", "losses", "refused")
_INTEGERS = {"INTEGER": pa.int32(), "BIGINT": pa.int64()}
_INTERNAL = re.compile(
    r"\b(Binder|Catalog|Conversion|Constraint|Parser|INTERNAL|Out of Range|Invalid Input) Error"
    r"|\b[A-Z][a-z]+Error\b|NoneType|object (has no|is not)|index out of|Could not convert"
    r"|not in range|Failed to parse|Column \d+ named|was truncated|Invalid UTF8|[Oo]verflow"
)


@dataclass(frozen=True)
class Outcome:
    """How a read ended. Faults with the same `cause` are one fault."""

    kind: str
    cause: str = ""
    detail: str = ""
    rows: int | None = None


def judge(folder, scratch, *, whole):
    """Run the readers alone or, with `whole`, an ingest and a report."""
    try:
        with collected_warnings():
            rows, issues = (_ingest if whole else _read)(folder, scratch)
    except InputError as error:
        rows, issues = None, [Issue("bad_file", "error", str(error))]
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "explorer_db" in frame.filename][-1:] or frames
        cause = f"{type(error).__name__} at {last[-1].filename}:{last[-1].lineno}"
        kind = "failure" if isinstance(error, ExplorerError) else "traceback"
        return Outcome(kind, cause, traceback.format_exc())
    issues = [issue for issue in issues if issue.count]
    for issue in issues:
        if found := _INTERNAL.search(issue.message):
            return Outcome("internal text", found[0], issue.message)
        if issue.code == "bad_file" and str(folder) not in issue.message:
            return Outcome("unnamed file", issue.message[:40], issue.message)
    losses = "\n".join(issue.message for issue in issues if issue.severity != "info")
    kind = "refused" if rows is None else "losses" if losses else "loaded"
    return Outcome(kind, detail=losses, rows=rows)


@cache
def _database():
    return duckdb.connect(config={"threads": 1, "memory_limit": "1GB"})


def _read(folder, scratch):
    """Return the number of rows, or None if no recording loaded, and the issues."""
    findings = discover(list_files([folder]), scratch)
    counts, issues = [], findings.issues
    for format, recording in findings.recordings:
        rows = 0
        try:
            with closing(_database().cursor()) as cursor, input_errors(recording[0].shown):
                cursor.execute("DETACH DATABASE IF EXISTS private")
                cursor.execute("ATTACH ':memory:' AS private; USE private")
                for item in format.read(recording, Context(cursor, scratch)):
                    if isinstance(item, Issue):
                        issues.append(item)
                    elif isinstance(item, Batch):
                        _check(item)
                        rows += len(item.rows)
                    elif isinstance(item, Scan):
                        rows += len(cursor.sql(item.select).to_arrow_table())
            counts.append(rows)
        except InputError as error:
            issues.append(Issue("bad_file", "error", str(error)))
    return sum(counts) if counts else None, issues


def _check(batch):
    """Fail as the loader would, on bad text and on integers too large for their column."""
    batch.rows.validate(full=True)
    types = all_tables()[batch.table].types
    for name, column in zip(batch.rows.column_names, batch.rows.columns, strict=True):
        if pa.types.is_integer(column.type) and types.get(name) in _INTEGERS:
            column.cast(_INTEGERS[types[name]])


def _ingest(folder, scratch):
    explorer_db.ingest(folder, "mutant", workspace=scratch)
    with explorer_db.open("mutant", workspace=scratch) as profile:
        issues = profile.sql("SELECT code, severity, message FROM IngestIssue")
        rows = profile.sql("SELECT (SELECT count(*) FROM Event) + (SELECT count(*) FROM Counter)")
        profile.report()
    return int(rows.iloc[0, 0]), [Issue(*row) for row in issues.itertuples(index=False)]
