"""Flattens groups of metrics into rows of CounterSample, with DuckDB."""

import json
from collections.abc import Iterator

import duckdb
import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import flags, table_of, texts, to_arrow
from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.readers.base import Batch
from explorer_db.readers.neuron.monitor.groups import Group
from explorer_db.readers.neuron.monitor.series import series_of

MAX_SERIES = 100_000

_BATCH_CHARACTERS = 4 << 20
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_NUMBERS = """
    SELECT "timestamp", process_id, owner, grouped, fullkey, type = 'VARCHAR' AS is_text,
        CASE WHEN is_text THEN TRY_CAST(atom ->> '$' AS DOUBLE)
            ELSE TRY_CAST(atom AS DOUBLE) END AS value
    FROM (FROM metrics, json_tree(text) WHERE type IN ('UBIGINT', 'BIGINT', 'DOUBLE', 'VARCHAR'))
"""
_READABLE = f"FROM ({_NUMBERS}) WHERE NOT is_text OR isfinite(value)"
# Digits in quotes may be a name or a version, unless the field is known to be a measurement.
_SAMPLES = """
    SELECT "timestamp", 'monitor' AS source, concat_ws(' ', owner, track) AS track,
        name, value, unit, process_id, is_text
    FROM numbers JOIN series USING (grouped, fullkey) WHERE NOT is_text OR unit IS NOT NULL
"""


def as_text_issue(count: int) -> Issue:
    """Report numbers that were saved in quotes."""
    message = "Numbers that were saved as text, in quotes, were read as numbers."
    return Issue("number_as_text", "warning", message, count)


class Samples:
    """Buffers groups, and yields their numbers in batches."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, shown: str) -> None:
        self._cursor = cursor
        self._shown = shown
        self._series: dict[tuple[str, str], tuple[str, str, str | None]] = {}
        self._pending: list[tuple[int | None, int | None, str | None, str, str]] = []
        self._size = 0

    def add(self, time: int | None, group: Group) -> Iterator[Batch | Issue]:
        """Take a group, and yield a batch if one is full."""
        text = _ENCODER.encode(group.values)
        self._pending.append((time, group.pid, group.owner or None, group.name, text))
        self._size += len(text)
        if self._size >= _BATCH_CHARACTERS:
            yield from self.flush()

    def flush(self) -> Iterator[Batch | Issue]:
        """Yield the pending samples."""
        if not self._pending:
            return
        times, pids, owners, groups, values = zip(*self._pending, strict=True)
        self._pending, self._size = [], 0
        metrics = {"timestamp": _integers(times), "process_id": _integers(pids)}
        metrics |= {"owner": texts(owners), "grouped": texts(groups), "text": texts(values)}
        self._cursor.register("metrics", table_of(metrics))
        self._cursor.register("numbers", self._cursor.sql(_READABLE).to_arrow_table())
        if paths := self._cursor.sql("SELECT DISTINCT grouped, fullkey FROM numbers").fetchall():
            self._cursor.register("series", self._series_table(paths))
            rows = self._cursor.sql(_SAMPLES).to_arrow_table()
            yield Batch("CounterSample", rows.drop_columns("is_text"))
            yield as_text_issue(int(flags(rows["is_text"]).sum()))

    def _series_table(self, paths: list[tuple[str, str]]) -> pa.Table:
        new = set(paths) - self._series.keys()
        if len(self._series) + len(new) > MAX_SERIES:
            raise InputError(f"{self._shown} has over {MAX_SERIES:,} different fields.")
        self._series |= {path: series_of(*path) for path in new}
        columns = zip(*((*path, *self._series[path]) for path in paths), strict=True)
        names = ("grouped", "fullkey", "track", "name", "unit")
        return table_of(dict(zip(names, map(texts, columns), strict=True)))


def _integers(values: tuple[int | None, ...]) -> pa.Array:
    known = np.array([value is not None for value in values])
    return to_arrow(np.array([value or 0 for value in values], np.int64), known)
