"""Asking questions of a capture as a user does, with its warnings read from `IngestIssue`."""

import warnings

import pyarrow as pa

import explorer_db
from explorer_db.errors import ExplorerWarning


def ask(source, sql):
    """Return the rows of a query as tuples."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExplorerWarning)
        with explorer_db.open(source) as profile:
            table = pa.table(profile.arrow(sql))
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def losses(source):
    """Return the code, severity and count of each warning and error but CSV's sampling."""
    return ask(
        source,
        "SELECT code, severity, count FROM IngestIssue "
        "WHERE severity <> 'info' AND code <> 'sampled' ORDER BY ALL",
    )
