"""Turns a JSON file's arrays of records into batches, on several threads."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.codecs.json.parser import Parser, record_texts
from explorer_db.codecs.json.stream import Chunk, Value
from explorer_db.common.issues import Issue
from explorer_db.common.sql import identifier
from explorer_db.definitions.tables import all_tables
from explorer_db.errors import InputError
from explorer_db.io.prefetch import parallel_map
from explorer_db.readers.base import Batch, Context, Item
from explorer_db.readers.common.conform import EXTRAS, Conformed, conform, misfit_issue

_DISPLAY_TEXT = ("summary_groups", "summary_group_order", "terminology")


@dataclass
class Fields:
    """SQL for the fields of a chunk's records, whichever occur and whatever their types."""

    types: Mapping[str, str]

    @classmethod
    def of_records(cls, cursor: duckdb.DuckDBPyConnection) -> "Fields":
        """Return the fields of the chunk that the cursor has just parsed."""
        return cls(_types(cursor.sql("FROM records")))

    def raw(self, name: str) -> str:
        """The value in its own type, with empty text as NULL."""
        column = identifier(name)
        if self.types.get(name) == "JSON":
            return f"CASE WHEN {column}::VARCHAR NOT IN ('\"\"', 'null') THEN {column} END"
        if self.types.get(name) == "VARCHAR":
            return f"nullif({column}, '')"
        return column if name in self.types else "NULL"

    def text(self, *names: str) -> str:
        """The first of these values that is present, as text."""
        values = [
            f"({self.raw(name)} ->> '$')"
            if self.types[name] == "JSON"
            else f"({self.raw(name)})::VARCHAR"
            for name in names
            if name in self.types
        ]
        return f"coalesce({', '.join(values)})" if values else "NULL::VARCHAR"

    def integer(self, name: str) -> str:
        """The value as an integer, or NULL if it is none."""
        exact = self.types.get(name) == "BIGINT"
        return identifier(name) if exact else f"TRY_CAST({self.text(name)} AS BIGINT)"

    def bracketed(self, name: str) -> str:
        """A list as the text that the vendor's tables have, such as `[[WEIGHT]]`."""
        if self.types.get(name) != "JSON":
            return self.text(name)
        column = identifier(name)
        plain = f"replace(replace(json({column})::VARCHAR, '\"', ''), ',', ', ')"
        return f"CASE json_type({column}) WHEN 'ARRAY' THEN {plain} ELSE {self.text(name)} END"


@dataclass(frozen=True)
class Target:
    """How records become rows of one table.

    `values` is SQL by column, used where the records have no field of that name. `replaced` is SQL
    that stands in for a field, and `dropped` names the fields that need not be kept as extras.
    `rows` is a query to take the place of the records.
    """

    table: str
    renamed: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    replaced: Mapping[str, str] = field(default_factory=dict)
    dropped: Sequence[str] = ()
    where: str = "true"
    rows: str | None = None


Section = Callable[[Fields], Iterable[Target]]
"""Says where the records under one key go."""


class Converter:
    """Converts the content of one file. Records under a key not in `sections` are kept whole."""

    def __init__(self, shown: str, context: Context, sections: Mapping[str, Section]) -> None:
        self._shown = shown
        self._context = context
        self._sections = sections
        self._parser = Parser(shown)
        self._conformed: dict[tuple[str, ...], Conformed] = {}

    def stream(self, parts: Iterable[Chunk | Value]) -> Iterator[Item]:
        """Convert parts in order, a few ahead of the caller."""
        for items in parallel_map(self._convert, parts, self._context.threads):
            yield from items

    def rows(self, table: str, records: Sequence[Mapping[str, Any]]) -> list[Item]:
        """Convert a few parsed records whose fields have the names of a table's columns."""
        if not records:
            return []
        return self._records(Chunk.of(table, records), lambda _: [Target(table)])

    def parsed(self, part: Chunk | Value) -> list[dict[str, Any]]:
        """Parse the few records of a small section; a lone object counts as one."""
        if isinstance(part, Chunk):
            return [self._loads(part.key, part.record(index)) for index in range(len(part))]
        value = self._loads(part.key, part.text)
        if value and not isinstance(value, dict):
            raise InputError(f"{self._shown}: {part.key!r} does not hold records.")
        return [value] if value else []

    def _loads(self, key: str, text: bytes) -> Any:
        try:
            return json.loads(text.decode(errors="replace"))
        except ValueError as error:
            raise InputError(f"{self._shown}: {key!r} is not valid JSON: {error}.") from None

    def _convert(self, part: Chunk | Value) -> list[Item]:
        if part.key in _DISPLAY_TEXT:
            count = len(part) if isinstance(part, Chunk) else 1
            message = "Text for the vendor's display was left out."
            return [Issue("display_text", "info", message, count, part.key)]
        section = self._sections.get(part.key)
        if isinstance(part, Value):
            value = self._loads(part.key, part.text)
            if value in (None, [], {}):
                return []
            if section and not isinstance(value, dict):
                raise InputError(f"{self._shown}: {part.key!r} does not hold records.")
            part = Chunk.of(part.key, [value])
        return self._records(part, section) if section else _as_extra_records(part)

    def _records(self, chunk: Chunk, section: Section) -> list[Item]:
        with self._context.cursor.cursor() as cursor:
            items: list[Item] = [*self._parser.parse(chunk, cursor)]
            fields = Fields.of_records(cursor)
            for target in section(fields):
                if target.where == "true" or _any_record(cursor, target.where):
                    items += self._rows(cursor, fields, target, chunk.key)
            return items

    def _rows(
        self, cursor: duckdb.DuckDBPyConnection, fields: Fields, target: Target, key: str
    ) -> list[Item]:
        select = target.rows or _select(fields, target)
        shape = (target.table, select, *fields.types.values())
        if shape not in self._conformed:
            types = _types(cursor.sql(select))
            self._conformed[shape] = conform(target.table, types, renamed=target.renamed)
        conformed = self._conformed[shape]
        flags = [
            f"{sql} AS _misfit_{index}" for index, sql in enumerate(conformed.misfits.values())
        ]
        columns = ", ".join([conformed.columns, *flags])
        rows = cursor.sql(f"SELECT {columns} FROM ({select})").to_arrow_table()
        width = rows.num_columns - len(flags)
        misfits = (
            misfit_issue(count, f"{key}.{name}")
            for name, flag in zip(conformed.misfits, rows.columns[width:], strict=True)
            if (count := pc.sum(flag).as_py())
        )
        return [
            Batch(target.table, rows.select(range(width))),
            *misfits,
            *_wrong_case_issues(fields, target, key),
        ]


def _wrong_case_issues(fields: Fields, target: Target, key: str) -> Iterator[Issue]:
    """Report fields that are unknown only for their case, and so leave a column NULL."""
    known = {*target.renamed, *all_tables()[target.table].types} - fields.types.keys()
    for name in fields.types:
        if name.lower() in known and name not in target.renamed:
            message = f"A field's name must be in lower case, so it is only kept in {EXTRAS}."
            yield Issue("miscased_field", "warning", message, 1, f"{key}.{name}")


def _any_record(cursor: duckdb.DuckDBPyConnection, where: str) -> bool:
    return bool(cursor.execute(f"SELECT 1 FROM records WHERE {where} LIMIT 1").fetchall())


def _select(fields: Fields, target: Target) -> str:
    columns = {name: fields.raw(name) for name in fields.types if name not in target.dropped}
    columns |= {name: sql for name, sql in target.replaced.items() if name in columns}
    columns = dict(target.values) | columns
    listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
    return f"SELECT {listed or 'NULL AS _'} FROM records WHERE {target.where}"


def _types(relation: duckdb.DuckDBPyRelation) -> dict[str, str]:
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def _as_extra_records(chunk: Chunk) -> list[Item]:
    texts, issues = record_texts(chunk)
    rows = pa.table({EXTRAS: pc.ascii_trim_whitespace(texts)})
    rows = rows.append_column("section", pa.repeat(chunk.key, len(chunk)))
    message = "Records of an unknown kind are kept in ExtraRecord."
    unknown = Issue("unknown_section", "info", message, len(chunk), chunk.key)
    return [Batch("ExtraRecord", rows), unknown, *issues]
