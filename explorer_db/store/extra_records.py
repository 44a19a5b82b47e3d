"""Shows the rows that a file keeps in ExtraRecord, for want of their table, in that table."""

import json
from collections.abc import Collection

from explorer_db.common.sql import identifier, literal
from explorer_db.definitions.tables import Table
from explorer_db.readers.common.conform import EXTRAS, known_value
from explorer_db.readers.common.table_keys import NEWER_TABLES, keys_of


def may_hold(table: Table, stored: Collection[str]) -> bool:
    """Tell whether a file with the `stored` tables may have rows of this one in ExtraRecord."""
    return table.name in NEWER_TABLES and table.name not in stored and "ExtraRecord" in stored


def rows_in_extra_records(table: Table, alias: str) -> str:
    """Return what follows FROM for those rows. A field that fills no column stays an extra one."""
    types = {name: type for name, type in table.types.items() if name not in ("trace_id", EXTRAS)}
    fields = {name: f"fields.{identifier(name)}" for name in types}
    columns = (f"{known_value(name, sql)} AS {identifier(name)}" for name, sql in fields.items())
    used = (f"""if({sql} IS NULL, NULL, '"{name}":null')""" for name, sql in fields.items())
    rest = f"json_merge_patch({EXTRAS}, '{{' || concat_ws(',', {', '.join(used)}) || '}}')"
    return f"""(
        SELECT trace_id, {", ".join(columns)}, nullif(TRY({rest})::VARCHAR, '{{}}') AS {EXTRAS}
        FROM (
            SELECT *, TRY(json_transform({EXTRAS}, {literal(json.dumps(types))})) AS fields
            FROM {alias}.main.ExtraRecord WHERE section IN ({_sections([table.name])})
        )
    ) AS {table.name}"""


def other_records(rows: str, stored: Collection[str]) -> str:
    """Leave those rows out of the `rows` of ExtraRecord, in a file with the `stored` tables."""
    moved = _sections([name for name in NEWER_TABLES if name not in stored])
    return f"(FROM {rows} WHERE (section IN ({moved})) IS NOT TRUE)" if moved else rows


def _sections(tables: Collection[str]) -> str:
    return ", ".join(literal(key) for table in tables for key in keys_of(table))
