"""A stretch of a result as plain Python values, for a program that shows it or sends it on."""

import json
from dataclasses import dataclass
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from explorer_db.cancelling import Job
from explorer_db.errors import QueryError, UsageError
from explorer_db.query.rows import NESTED, NUMBERS, Rows

MOST_CHARACTERS = 32_000_000
"""A page ends early once it has this much text."""

_BATCH_ROWS = 512
_PLAIN = NUMBERS - {"bignum"} | {"boolean"}


@dataclass(frozen=True)
class PageColumn:
    """A column, with its DuckDB type, and its unit if a saved query documents one."""

    name: str
    type: str
    unit: str | None


@dataclass(frozen=True)
class Page:
    """Rows of numbers, text, flags, lists and dicts. `truncated` tells that more follow."""

    columns: list[PageColumn]
    rows: list[list[Any]]
    truncated: bool


def to_page(rows: Rows, offset: int, limit: int) -> Page:
    """Fetch up to `limit` rows, after the first `offset`. One more shows whether any follow."""
    if offset < 0 or limit < 1 or offset + limit >= 2**62:
        raise UsageError("A page needs an offset of 0 or more, and a limit of 1 or more.")
    if rows.most is not None:
        if offset >= rows.most:
            raise UsageError(f"Only the first {rows.most:,} rows can be fetched.")
        limit = min(limit, rows.most - offset)
    kinds = rows.relation.types
    relation = rows.converted(_plain).limit(limit + 1, offset)
    texts = [at for at, kind in enumerate(kinds) if kind.id not in _PLAIN]

    def fetch() -> tuple[list[list[Any]], bool]:
        records: list[list[Any]] = []
        size = 0
        for record in relation.iter_rows(_BATCH_ROWS):
            size += sum(len(record[at] or "") for at in texts)
            if size > MOST_CHARACTERS or len(records) == limit:
                return records, True
            records.append(list(record))
        return records, False

    records, truncated = Job(rows.cursor, fetch).result()
    if truncated and not records:
        raise QueryError(f"One row has over {MOST_CHARACTERS:,} characters. Select less of it.")
    for at in (at for at, kind in enumerate(kinds) if kind.id in NESTED):
        for record in records:
            record[at] = record[at] and json.loads(record[at])
    pairs = zip(rows.names, kinds, strict=True)
    columns = [PageColumn(name, str(kind), rows.units.get(name)) for name, kind in pairs]
    return Page(columns, records, truncated)


def _plain(column: str, kind: DuckDBPyType) -> str:
    if kind.id == "decimal":
        return f"{column}::{'DOUBLE' if dict(kind.children)['scale'] else 'HUGEINT'}"
    if kind.id in NESTED:
        return f"to_json({column})::VARCHAR"
    return column if kind.id in _PLAIN else f"{column}::VARCHAR"
