"""The result of a statement, before it is fetched."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import duckdb
from duckdb.sqltypes import DuckDBPyType

from explorer_db.common.sql import identifier

INTEGERS = frozenset(
    sign + size
    for sign in ("", "u")
    for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
) | {"bignum"}
FLOATS = frozenset({"float", "double"})
NUMBERS = INTEGERS | FLOATS | {"decimal"}
NESTED = frozenset({"list", "array", "struct", "map", "union", "variant"})

Conversion = Callable[[str, DuckDBPyType], str]
"""Given the SQL for a column and its type, returns the SQL for what to fetch in its place."""


@dataclass(frozen=True)
class Rows:
    """A relation that runs when it is fetched, and the cursor that it runs on.

    `units` has the documented unit of each column that has one. `max_rows` is set if the rows are a
    confined profile's, which cannot write files: it is how many may be fetched, and
    `spill_bytes` how much disk they may take.
    """

    cursor: duckdb.DuckDBPyConnection
    relation: duckdb.DuckDBPyRelation
    units: Mapping[str, str] = field(default_factory=dict)
    max_rows: int | None = None
    spill_bytes: int | None = None

    @cached_property
    def names(self) -> list[str]:
        """The column names. A duplicate gets a suffix, so that no format loses its column."""
        return _deduplicated(self.relation.columns)

    @property
    def is_acknowledgement(self) -> bool:
        """Whether this is only the empty reply to a statement such as SET or CREATE VIEW."""
        return (
            self.names in (["Success"], ["Count"])
            and self.relation.type == "MATERIALIZED_RELATION"
            and not self.relation.limit(1).fetchall()
        )

    def bounded(self) -> "Rows":
        """Return the same rows, whose fetch fails if there are more than `max_rows`."""
        if self.max_rows is None:
            return self
        problem = f"The result has more than {self.max_rows:,} rows. Aggregate it, or add a LIMIT."
        numbered = self.relation.limit(self.max_rows + 1).project("*, row_number() OVER ()")
        is_over = f"#{len(self.names) + 1} > {self.max_rows}"
        checked = numbered.filter(f"CASE WHEN {is_over} THEN error('{problem}') ELSE true END")
        columns = (f"#{at} AS {identifier(name)}" for at, name in enumerate(self.names, start=1))
        return replace(self, relation=checked.project(", ".join(columns)))

    def expressions(self, convert: Conversion) -> list[str]:
        """Return SQL for each column, converted."""
        return [convert(f"#{at}", kind) for at, kind in enumerate(self.relation.types, start=1)]

    def converted(self, convert: Conversion) -> duckdb.DuckDBPyRelation:
        """Return the same rows with each column converted, under its name."""
        pairs = zip(self.expressions(convert), self.names, strict=True)
        return self.relation.project(
            ", ".join(f"{sql} AS {identifier(name)}" for sql, name in pairs)
        )


def portable(column: str, kind: DuckDBPyType) -> str:
    """Make the widest integers, such as sums, whole decimals, which Arrow and Parquet hold exactly.

    Left alone they are written as floats, or wrap round. Past 38 digits the cast fails instead.
    """
    target = _portable_type(kind)
    if target == kind:
        return column
    return f"CAST({column}{'::VARCHAR' if kind.id == 'bignum' else ''} AS {target})"


def _portable_type(kind: DuckDBPyType) -> DuckDBPyType:
    if kind.id in ("hugeint", "uhugeint", "bignum"):
        return duckdb.decimal_type(38, 0)
    if "HUGEINT" not in str(kind) or kind.id not in ("list", "array", "map", "struct"):
        return kind
    parts = {
        name: _portable_type(part) for name, part in kind.children if isinstance(part, DuckDBPyType)
    }
    if kind.id == "struct":
        return duckdb.struct_type(parts)
    if kind.id == "map":
        return duckdb.map_type(parts["key"], parts["value"])
    return duckdb.list_type(parts["child"])


def _deduplicated(names: Iterable[str]) -> list[str]:
    chosen: dict[str, str] = {}
    for name in names:
        candidate, repeat = name, 0
        while candidate.lower() in chosen:
            repeat += 1
            candidate = f"{name}_{repeat}"
        chosen[candidate.lower()] = candidate
    return list(chosen.values())
