"""Classifies the events of an XSpace's plane, which a JAX Chrome trace has as a process."""

import re
from collections.abc import Sequence

import duckdb
import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import table_of, to_numpy
from explorer_db.readers.common.attributes import Integers
from explorer_db.readers.common.work_class import work_class_sql

CLASSES = (None, "other", "compute", "collective", "memory")
DEVICE_PLANE = re.compile(r"/device:\D*(\d{1,9})?", re.IGNORECASE)
"""Matches the name of a device's plane, and captures its number."""

# The profiler draws these from the kernels, so they cover the same time again.
_DERIVED = {
    *("Steps", "XLA Modules", "XLA TraceMe", "Source code", "Launch Stats"),
    *("Framework Ops", "Framework Name Scope", "TensorFlow Ops", "TensorFlow Name Scope"),
    *("Sparse Core Steps", "Sparse Core Modules"),
}
_OPERATORS = ("XLA Ops", "Async XLA Ops")  # Derived too, where there are streams.
_NONE, _OTHER, _BY_NAME = range(3)


class WorkClassifier:
    """The work class of each event name on each line of a plane."""

    def __init__(
        self, plane: str, lines: Sequence[str], names: pa.Array, cursor: duckdb.DuckDBPyConnection
    ) -> None:
        has_streams = any(map(_is_stream, lines))
        self._rule = np.array([_rule(plane, line, has_streams) for line in lines])
        self._by_name = np.zeros(len(names), np.int64)
        if _BY_NAME in self._rule:
            category = "'privateuse1_driver'"
            if not _is_neuron(plane):
                category = "if(regexp_matches(name, '(?i)^mem(cpy|set)'), 'memcpy', 'kernel')"
            work = f"if(name <> '', {work_class_sql(category, 'name')}, 'other')"
            cursor.register("kinds", table_of({"name": names, "kind": np.arange(len(names))}))
            query = f"SELECT list_position({list(CLASSES[1:])}, {work}) FROM kinds ORDER BY kind"
            self._by_name = to_numpy(cursor.sql(query).to_arrow_table().column(0))

    def classify(self, lines: Integers, kinds: Integers) -> Integers:
        """Return each event's index into `CLASSES`."""
        rule = self._rule[lines]
        return np.where(rule == _BY_NAME, self._by_name[kinds], rule)


def _rule(plane: str, line: str, has_streams: bool) -> int:
    is_operators = line in _OPERATORS
    if not DEVICE_PLANE.match(plane) or line in _DERIVED or (is_operators and has_streams):
        return _NONE
    is_known = _is_neuron(plane) or "gpu" in plane.lower()
    runs_kernels = _is_stream(line) or (_is_neuron(plane) and line == _OPERATORS[0])
    return _BY_NAME if is_known and runs_kernels else _OTHER


def _is_stream(line: str) -> bool:
    return line.lower().startswith("stream")


def _is_neuron(plane: str) -> bool:
    return "neuron" in plane.lower()
