"""Turns the debug annotations of events into JSON."""

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.codecs.protobuf.decoder import decode
from explorer_db.codecs.protobuf.messages.perfetto_pb2 import Annotation
from explorer_db.common.arrays import table_of, texts
from explorer_db.errors import InputError
from explorer_db.readers.framework.perfetto.sequence_state import (
    Integers,
    Interned,
    fields,
    items,
    join_items,
)

MAX_DEPTH = 32

_VALUE = """coalesce(
    to_json(string_value)::VARCHAR, int_value::VARCHAR, uint_value::VARCHAR, bool_value::VARCHAR,
    CASE WHEN isfinite(double_value) THEN double_value::VARCHAR ELSE '"' || double_value || '"' END,
    '"0x' || lower(hex(pointer_value)) || '"',
    CASE WHEN json_valid(json_value) THEN json_value ELSE to_json(json_value)::VARCHAR END,
    '{' || dict_entries || '}', '[' || array_values || ']'
)"""


class Annotations:
    """Converts annotations a level at a time. `unread` counts those that came out as null."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, shown: str) -> None:
        self.names, self.values = Interned(), Interned()
        self.unread = 0
        self._cursor = cursor
        self._shown = shown

    def as_json(self, lists: pa.Array, generations: Integers) -> pa.Array:
        """Return an object for each list, or NULL for an empty one."""
        left, right, nothing = texts(["{", "}", ""])
        return pc.binary_join_element_wise(
            left, self._members(lists, generations, 0), right, nothing
        )

    def _members(
        self, lists: pa.Array, generations: Integers, depth: int, named: bool = True
    ) -> pa.Array:
        found, rows = items(lists)
        if not len(found):
            return pa.nulls(len(lists), pa.string())
        if depth > MAX_DEPTH:
            raise InputError(f"{self._shown} has annotations nested over {MAX_DEPTH} deep.")
        own, generations = fields(self._decode(found) if depth else found), generations[rows]
        own["name"] = pc.coalesce(own["name"], self.names.get(own["name_iid"], generations))
        interned = self.values.get(own["string_value_iid"], generations)
        own["string_value"] = pc.coalesce(own["string_value"], interned)
        own["dict_entries"] = self._members(own["dict_entries"], generations, depth + 1)
        own["array_values"] = self._members(
            own["array_values"], generations, depth + 1, named=False
        )
        key = "to_json(coalesce(name, ''))::VARCHAR || ':' || " if named else ""
        self._cursor.register("annotations", table_of(own))
        members = self._cursor.sql(
            f"SELECT {key} coalesce(value, 'null') AS text, value IS NULL AS unread "
            f"FROM (SELECT name, {_VALUE} AS value FROM annotations)"
        ).to_arrow_table()
        self.unread += pc.sum(members["unread"]).as_py()
        return join_items(members["text"].combine_chunks().cast(pa.string()), rows, len(lists))

    def _decode(self, messages: pa.Array) -> pa.Array:
        try:
            return decode(messages, Annotation).to_struct_array().combine_chunks()
        except ValueError:
            raise InputError(f"{self._shown} has a damaged annotation.") from None
