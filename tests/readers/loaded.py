"""Asking questions of a capture as a user does, with its warnings read from `IngestIssue`."""

import warnings
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

import explorer_db
from explorer_db.errors import ExplorerWarning


def ask(source, sql):
    """Return the rows of a query as tuples. A path stays open while its files are unchanged."""
    if not isinstance(source, Path) or not source.exists():
        return ask_afresh(source, sql)
    files = [path for path in (source, *source.rglob("*")) if path.exists()]
    stamps = tuple((path.resolve(), path.stat().st_size, path.stat().st_ctime_ns) for path in files)
    return _rows(_kept_open(source, stamps), sql)


def ask_afresh(source, sql):
    """Open the source for this query alone."""
    with _opened(source) as profile:
        return _rows(profile, sql)


@lru_cache(maxsize=3)
def _kept_open(source, _stamps):
    return _opened(source)


def _opened(source):
    with warnings.catch_warnings(action="ignore", category=ExplorerWarning):
        return explorer_db.open(source)


def _rows(profile, sql):
    with warnings.catch_warnings(action="ignore", category=ExplorerWarning):
        table = pa.table(profile.arrow(sql))
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def losses(source):
    """Return the code, severity and count of each warning and error but CSV's sampling."""
    return ask(
        source,
        "SELECT code, severity, count FROM IngestIssue "
        "WHERE severity <> 'info' AND code <> 'sampled' ORDER BY ALL",
    )
