"""Casts rows to their table's types in Arrow, which saves a query."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.json

from explorer_db.definitions.tables import all_tables
from explorer_db.readers.base import Batch, Context, Item
from explorer_db.readers.common.conform import EXTRAS
from explorer_db.readers.common.json_tables import Converter

_ARROW = {
    "BIGINT": pa.int64(),
    "INTEGER": pa.int32(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "VARCHAR": pa.string(),
    "BIGINT[]": pa.list_(pa.int64()),
}


@cache
def _types(table: str) -> dict[str, pa.DataType]:
    types = all_tables()[table].types
    return {name: _ARROW[type] for name, type in types.items() if type in _ARROW}


def cast_batch(batch: Batch) -> pa.Table | None:
    """Return rows that are sure to be stored as they are, or None if DuckDB must convert them."""
    types, columns = _types(batch.table), []
    for name, column in zip(batch.rows.column_names, batch.rows.columns, strict=True):
        given, wanted = column.type, types.get(name)
        plain = given.value_type if pa.types.is_dictionary(given) else given
        is_integer = pa.types.is_integer(plain) and wanted in (pa.int64(), pa.int32())
        if wanted is None or not (plain == wanted or is_integer or pa.types.is_null(plain)):
            return None
        try:
            columns.append(column if given == wanted else column.cast(wanted))
        except pa.ArrowInvalid:
            return None
    return pa.Table.from_arrays(columns, names=batch.rows.column_names)


def rows_from_records(
    table: str, records: Sequence[Mapping[str, Any]], shown: str, context: Context
) -> list[Item]:
    """Give what `Converter.rows` gives, far more cheaply where every value fits."""
    if not records:
        return []
    types = _types(table)
    try:
        rows = [_conform(record, types) for record in records]
        text = "\n".join(json.dumps(row, allow_nan=False) for row in rows).encode()
        names = dict.fromkeys(name for row in rows for name in row)
        parsed = pyarrow.json.read_json(
            pa.BufferReader(text),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.json.ParseOptions(pa.schema([(name, types[name]) for name in names])),
        )
    except ValueError:
        return Converter(shown, context, {}).rows(table, records)
    return [Batch(table, parsed)]


def _conform(record: Mapping[str, Any], types: Mapping[str, pa.DataType]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    extras = {}
    for name, value in record.items():
        if name in types:
            is_text = types[name] == _ARROW["VARCHAR"] and type(value) is int
            row[name] = str(value) if is_text else None if value == "" else value
        elif value not in (None, ""):
            extras[name] = value
    if extras:
        row[EXTRAS] = json.dumps(extras, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return row
