"""Parses chunks of JSON records into columns, one for each field that occurs."""

import json
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from explorer_db.codecs.json.stream import Chunk
from explorer_db.common.issues import Issue
from explorer_db.common.sql import literal
from explorer_db.errors import InputError

MAX_FIELDS = 1000
"""The most distinct field names that the records of one array may have."""

_ARROW_TYPES = {
    "UBIGINT": pa.int64(),
    "BIGINT": pa.int64(),
    "HUGEINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
    "BOOLEAN": pa.bool_(),
    "NULL": pa.null(),
}


class Parser:
    """Parses the chunks of one file, from any thread.

    Records nearly always have the fields and types of those before them, and Arrow's parser, which
    refuses anything else, takes them in one pass. When it refuses, DuckDB infers the types and
    Arrow retries. A chunk whose fields have no single type is read with every value as JSON.
    """

    def __init__(self, shown: str) -> None:
        self._shown = shown
        self._fields: dict[str, dict[str, pa.DataType]] = {}

    def parse(self, chunk: Chunk, cursor: duckdb.DuckDBPyConnection) -> list[Issue]:
        """Make the chunk's records the cursor's view `records`, and return what was repaired."""
        known = self._fields.get(chunk.key, {})
        issues: list[Issue] = []
        table = _parse_with_arrow(chunk, known)
        if table is None:
            texts, issues = record_texts(chunk)
            cursor.register("texts", pa.table({"text": texts}))
            shapes = self._infer_shapes(chunk, cursor)
            types = {name: _arrow_type(shape) for name, shape in shapes.items()}
            if not issues and None not in types.values():
                self._fields[chunk.key] = known | types
                table = _parse_with_arrow(chunk, known | types)
        if table is not None:
            cursor.register("parsed", table)
            select = "FROM parsed"
        else:
            structure = literal(json.dumps(dict.fromkeys(shapes or ["_"], "JSON")))
            select = f"SELECT unnest(json_transform(text, {structure})) FROM texts"
        cursor.execute(f"CREATE OR REPLACE TEMP VIEW records AS {select}")
        return issues

    def _infer_shapes(self, chunk: Chunk, cursor: duckdb.DuckDBPyConnection) -> dict[str, Any]:
        try:
            query = "SELECT json_group_structure(text::JSON) FROM texts"
            [(structure,)] = cursor.execute(query).fetchall()
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            [(valid,)] = cursor.sql("SELECT list(json_valid(text)) FROM texts").fetchall()
            at = int(chunk.offsets[np.argmin(valid)])
            raise InputError(
                f"{self._shown}: the record of {chunk.key!r} at byte {at:,} is not valid JSON."
            ) from None
        # DuckDB gives the shape of an object without fields as "JSON".
        shapes: dict[str, Any] = {} if structure == '"JSON"' else json.loads(structure)
        if len(shapes.keys() | self._fields.get(chunk.key, {})) > MAX_FIELDS:
            raise InputError(
                f"{self._shown}: the records of {chunk.key!r} have over {MAX_FIELDS} field names."
            )
        if "" in shapes or len({name.lower() for name in shapes}) < len(shapes):
            raise InputError(
                f"{self._shown}: the records of {chunk.key!r} have a field with no name, "
                "or two whose names differ only in case."
            )
        return shapes


def record_texts(chunk: Chunk) -> tuple[pa.Array, list[Issue]]:
    """Return each record as a string, with any bytes that are not UTF-8 replaced."""
    buffers = [None, pa.py_buffer(chunk.bounds.astype(np.int32)), pa.py_buffer(chunk.text)]
    raw = pa.Array.from_buffers(pa.binary(), len(chunk), buffers)
    try:
        return raw.cast(pa.string()), []
    except pa.ArrowInvalid:
        texts = pa.array([record.decode(errors="replace") for record in raw.to_pylist()])
        count = pc.sum(pc.not_equal(texts.cast(pa.binary()), raw)).as_py()
        message = "Bytes that are not UTF-8 were replaced."
        return texts, [Issue("invalid_utf8", "warning", message, count, chunk.key)]


def _parse_with_arrow(chunk: Chunk, types: dict[str, pa.DataType]) -> pa.Table | None:
    """Return the records if these types hold every value exactly."""
    if not types or len({name.lower() for name in types}) < len(types):
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(pa.py_buffer(chunk.text)),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(chunk.text) + 1),
            pyarrow.json.ParseOptions(pa.schema(types), True, "error"),
        )
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    if any((pc.max(pc.abs(column)).as_py() or 0) >= 2**53 for column in floats):
        return None
    return table if table.num_rows == len(chunk) else None


def _arrow_type(shape: Any, *, nested: bool = False) -> pa.DataType | None:
    """Translate a shape from `json_structure`; None where Arrow might not be exact."""
    if isinstance(shape, list):
        element = _arrow_type(shape[0], nested=True)
        return None if element is None else pa.list_(element)
    if isinstance(shape, dict):
        fields = {name: _arrow_type(part, nested=True) for name, part in shape.items()}
        return None if None in fields.values() or len(fields) > 16 else pa.struct(fields)
    return None if nested and shape == "DOUBLE" else _ARROW_TYPES.get(shape)
