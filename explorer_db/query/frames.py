"""Rows as a DataFrame, with every integer exact.

DuckDB's own conversion makes a float of a sum, and Arrow's of any integer column with a NULL.
"""

from typing import Any

import pandas as pd
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from explorer_db.common.cancellation import CancellableCall
from explorer_db.query.rows import Rows, portable

_AS_TEXT = ("uhugeint", "bignum")  # Arrow has no type that holds all their values.


def to_frame(rows: Rows) -> pd.DataFrame:
    """Fetch all the rows."""
    table = CancellableCall(rows.cursor, rows.converted(_fetched).to_arrow_table).result()
    columns = zip(rows.names, table.columns, rows.relation.types, strict=True)
    return pd.DataFrame({name: _series(values, kind) for name, values, kind in columns})


def _fetched(column: str, kind: DuckDBPyType) -> str:
    if kind.id in _AS_TEXT:
        return f"{column}::VARCHAR"
    if kind.id == "decimal" and dict(kind.children)["scale"]:
        return f"{column}::DOUBLE"
    return column if kind.id == "hugeint" else portable(column, kind)


def _series(values: pa.ChunkedArray, kind: DuckDBPyType) -> Any:
    if kind.id in _AS_TEXT or pa.types.is_decimal(values.type):
        try:
            values = values.cast(pa.int64())
        except pa.ArrowInvalid:
            return _objects([None if item is None else int(item) for item in values.to_pylist()])
    if pa.types.is_nested(values.type):
        return _objects(values.to_pylist(maps_as_pydicts="lossy"))
    if pa.types.is_boolean(values.type) and values.null_count:
        return values.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    if pa.types.is_integer(values.type):
        # Narrow and unsigned integers wrap round in arithmetic, so all that can become int64.
        unsigned = values.type == pa.uint64()
        nullable = pd.UInt64Dtype() if unsigned else pd.Int64Dtype()
        values = values if unsigned else values.cast(pa.int64())
        return values.to_pandas(types_mapper=lambda _: nullable if values.null_count else None)
    return values.to_pandas()


def _objects(values: list[Any]) -> Any:
    return pd.Series(values, dtype=object)
