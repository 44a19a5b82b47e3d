"""SQL that fits a source's columns to a table, losing nothing and guessing nothing."""

from collections.abc import Mapping
from dataclasses import dataclass

from explorer_db.common.issues import Issue
from explorer_db.common.sql import identifier, literal
from explorer_db.definitions.tables import all_tables

EXTRAS = "extra_attributes_json"
ENGINES = {
    "Tensor": ("tensor", "pe", "tensormatrix"),
    "Vector": ("vector", "dve"),
    "Scalar": ("scalar", "act"),
    "GpSimd": ("gpsimd", "pool"),
    "Sync": ("sync", "sp"),
}
"""Each engine's name, and the spellings that older tools have for it."""

_UNKNOWN = {"tracking_id": "0", "virtual_address": "0", "source_frames": "''"}
"""What the vendor writes in these columns for a value that it does not know."""
_INTEGERS = ("BIGINT", "INTEGER")
_FLOATS = {"DOUBLE": 2**53, "FLOAT": 2**24}
"""Each floating type, and the size from which it no longer holds every integer."""
_SHORT = ("TINYINT", "UTINYINT", "SMALLINT", "USMALLINT")
_NARROWER = {
    "INTEGER": _SHORT,
    "BIGINT": (*_SHORT, "INTEGER", "UINTEGER"),
    "DOUBLE": (*_SHORT, "INTEGER", "UINTEGER", "BIGINT", "UBIGINT"),
    "BIGINT[]": ("INTEGER[]",),
}
"""The types whose values all fit a type, so that nobody need look at them."""


@dataclass(frozen=True)
class Conformed:
    """`columns` is a select list for a table.

    `misfits` has, for each source column that needs converting, a condition that holds on the rows
    whose value does not fit. Such a value is stored as NULL and kept in `extra_attributes_json`.
    """

    columns: str
    misfits: dict[str, str]


def conform(
    table: str,
    source: Mapping[str, str],
    *,
    renamed: Mapping[str, str] | None = None,
    computed: Mapping[str, str] | None = None,
    consumed: frozenset[str] = frozenset(),
) -> Conformed:
    """Fit source columns, given with their DuckDB types, to a table.

    A column goes to the table's column of its name, or the one that `renamed` gives; of two that
    lead to one place, the one with the table's own name wins. `computed` gives SQL for further
    columns, and `consumed` the source columns that this SQL uses up. The rest become extras.
    """
    types = all_tables()[table].types
    values = dict(computed or {})
    extras: dict[str, str] = {}
    misfits: dict[str, str] = {}
    for name in sorted(source, key=lambda name: name not in types):
        target = (renamed or {}).get(name, name)
        column = identifier(name)
        if name in consumed or name == EXTRAS:
            continue
        if target not in types or target in values or target in ("trace_id", EXTRAS):
            extras[name] = _for_json(column, source[name])
            continue
        values[target], misfit = _converted(column, source[name], types[target])
        values[target] = known_value(target, values[target])
        if misfit:
            misfits[name] = misfit
            extras[name] = f"CASE WHEN {misfit} THEN {_for_json(column, source[name])} END"
    if "engine" in values and table in ("Instruction", "OpcodeSummary"):
        values["engine"] = engine_name(values["engine"])
    if "engine" in values and table == "ActiveTime":
        values["engine"] = f"lower({engine_name(values['engine'])})"
    if table == "Metadata" and "capture_type" in values:
        flag = values.get("is_simulation", "NULL")
        values["is_simulation"] = simulated(values["capture_type"], flag)
    # Before the definition had a column of its own, line_number held it.
    if table == "KernelStackFrames" and "line_number" in values:
        values.setdefault("function_line_number", values["line_number"])
    _complete_span(types, values)
    if extras or EXTRAS in source:
        values[EXTRAS] = _extras(extras, EXTRAS if EXTRAS in source else None)
    columns = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in values.items())
    return Conformed(columns, misfits)


def misfit_issue(count: int, location: str, path: str | None = None) -> Issue:
    """Report values that `conform` could not convert."""
    message = f"A value does not fit its column, so it is NULL there and kept in {EXTRAS}."
    return Issue("misfit_value", "warning", message, count, location, path)


def engine_name(value: str) -> str:
    """Return SQL that spells an engine as `Instruction.engine` does, and leaves others alone."""
    known = ", ".join(map(literal, ENGINES))
    cases = " ".join(
        f"WHEN lower({value}) IN ({', '.join(map(literal, spellings))}) THEN {literal(name)}"
        for name, spellings in ENGINES.items()
    )
    return f"CASE WHEN {value} IN ({known}) THEN {value} {cases} ELSE {value} END"


def known_value(column: str, value: str) -> str:
    """Return SQL for a column's value, which is NULL where the vendor has a placeholder."""
    return f"nullif({value}, {_UNKNOWN[column]})" if column in _UNKNOWN else value


def simulated(capture_type: str, is_simulation: str) -> str:
    """Return SQL for whether a trace was simulated, given SQL for the two columns that tell."""
    by_type = f"(nullif(lower({capture_type}), '') <> 'hardware')"
    return f"coalesce({by_type} OR {is_simulation}, {by_type}, {is_simulation})"


def _converted(column: str, source: str, target: str) -> tuple[str, str | None]:
    """Return SQL for a value in the target type, and the condition under which it is lost."""
    if source in _FLOATS and target == "DOUBLE":
        return f"CASE WHEN isfinite({column}) THEN {column}::DOUBLE END", None
    if source == target:
        return column, None
    was_exact = "true"
    if source == "JSON":
        # DuckDB reads a JSON number with a point as a float, and prints it again with every digit.
        was_exact = f"json_type({column}) <> 'DOUBLE'"
        column, source = f"({column} ->> '$')", "VARCHAR"
    if source == "BLOB":
        column, source = f"coalesce(TRY(decode({column})), {column}::VARCHAR)", "VARCHAR"
    if source.startswith("TIMESTAMP") and target == "BIGINT":
        value = f"TRY(epoch_ns({column}))"
        return value, f"({column} IS NOT NULL AND {value} IS NULL)"
    if target == "VARCHAR" or source in _NARROWER.get(target, ()):
        return f"{column}::{target}", None
    present = f"{column} IS NOT NULL"
    value = f"TRY_CAST({column} AS {target})"
    if source == "VARCHAR":
        present = f"lower(trim({column})) NOT IN ('', 'nan', 'null')"
    if source in _FLOATS:
        present = f"NOT isnan({column})"
    if target == "DOUBLE":
        value = f"CASE WHEN isfinite({value}) THEN {value} END"
    elif target in _INTEGERS and (source in ("VARCHAR", *_FLOATS) or source.startswith("DECIMAL")):
        # A cast would round a fraction, and a large float has already lost its last digits.
        number = f"TRY_CAST({column} AS DOUBLE)"
        limit = _FLOATS.get(source, _FLOATS["DOUBLE"])
        exact = f"{number} = trunc({number}) AND abs({number}) < {limit}"
        if source not in _FLOATS:
            digits = rf"regexp_full_match({column}::VARCHAR, '\s*[-+]?\d+(\.0*)?\s*')"
            exact = f"{digits} AND {was_exact} OR {exact}"
        value = f"CASE WHEN {exact} THEN {value} END"
    return value, f"CASE WHEN ({value}) IS NULL THEN {present} END"


def _for_json(column: str, source: str) -> str:
    """JSON has no NaN or infinity, so those are kept as text."""
    if source not in _FLOATS:
        return column
    text = f"to_json({column}::VARCHAR)"
    return f"CASE WHEN isfinite({column}) THEN to_json({column}) ELSE {text} END"


def _complete_span(types: Mapping[str, str], values: dict[str, str]) -> None:
    """Add whichever of a span's end and duration the source lacks."""
    if "start_ts" not in values or not {"end_ts", "duration_ns"} <= types.keys():
        return
    if "duration_ns" in values:
        values.setdefault("end_ts", f"TRY(({values['start_ts']}) + ({values['duration_ns']}))")
    elif "end_ts" in values:
        values["duration_ns"] = f"TRY(({values['end_ts']}) - ({values['start_ts']}))"


def _extras(values: Mapping[str, str], existing: str | None) -> str:
    """Return SQL for a JSON object of the values that are not NULL, added to an existing one."""
    before = f"{existing}::VARCHAR" if existing else "NULL::VARCHAR"
    if not values:
        return before
    members = ", ".join(
        f"to_json({literal(name)})::VARCHAR || ':' || to_json({sql})::VARCHAR"
        for name, sql in values.items()
    )
    added = f"'{{' || concat_ws(',', {members}) || '}}'"
    if existing:
        added = (
            f"CASE WHEN coalesce({before}, '') = '' THEN {added} "
            f"WHEN json_valid({before}) AND regexp_matches({before}, '^\\s*[{{]') "
            f"THEN json_merge_patch({before}, {added})::VARCHAR "
            f"ELSE json_merge_patch(json_object('{EXTRAS}', {before}), {added})::VARCHAR END"
        )
    any_value = " OR ".join(f"({sql}) IS NOT NULL" for sql in values.values())
    return f"CASE WHEN {any_value} THEN {added} ELSE {before} END"
