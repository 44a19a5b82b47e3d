"""Shows the tables of a file that was written with fewer columns as they are written today."""

import json
from collections.abc import Mapping, Sequence

from explorer_db.common.sql import identifier, literal
from explorer_db.definitions.narrow import wide_name
from explorer_db.definitions.operand_text.row_values import row_values, runtime_mark
from explorer_db.definitions.tables import Table, all_tables
from explorer_db.definitions.views import select_list
from explorer_db.ingestion.kernel_windows import with_kernel_windows
from explorer_db.ingestion.time_origin import unix_origins
from explorer_db.readers.common.conform import EXTRAS, simulated
from explorer_db.readers.common.work_class import work_class_sql
from explorer_db.store import extra_records

_HBM_SECTION = "'device_mem_usage'"


def stored_rows(table: Table, alias: str, columns: Mapping[str, Sequence[str]]) -> str:
    """Return what follows FROM for a table's wide rows, with all the columns that it has today.

    `columns` lists those of each table of the file. The values of one that it lacks were kept
    among the unknown fields.
    """
    if extra_records.may_hold(table, columns):
        return extra_records.rows_in_extra_records(table, alias)
    rows, stored = f"{alias}.main.{wide_name(table.name, columns)}", columns[table.name]
    instructions = f"{alias}.main.{wide_name('Instruction', columns)}"
    if added := [name for name in table.types if name not in stored]:
        values = (f"{_extra(table, name)} AS {identifier(name)}" for name in added)
        rows = f"(SELECT *, {', '.join(values)} FROM {rows})"
    if table.name == "ExecutionInfo" and "kernel_start_ts" not in stored:
        rows = with_kernel_windows(rows, instructions, f"{alias}.main")
    if table.name == "Instruction" and "static_id" in added:
        rows = _with_row_values(table, rows, instructions, f"{alias}.main")
    if "capture_type" not in columns.get("Metadata", ["capture_type"]):
        rows = _from_first_release(table, rows, f"{alias}.main")
    if table.name == "ExtraRecord":
        rows = extra_records.other_records(rows, columns)
    return rows if rows.endswith(table.name) else f"{rows} AS {table.name}"


def _with_row_values(table: Table, rows: str, instructions: str, schema: str) -> str:
    """A program that could not be lined up with its NEFF has no compiler_pc either."""
    linked = f"""SELECT list(DISTINCT trace_id) FROM {instructions}
        ANTI JOIN (FROM {schema}.IngestIssue WHERE code = 'neff_program_unlinked') USING (trace_id)
        WHERE compiler_pc IS NOT NULL"""
    is_linked = f"compiler_pc IS NOT NULL OR list_contains(({linked}), trace_id)"
    values = row_values(table.types) | {"is_runtime": runtime_mark(is_linked)}
    return f"(SELECT * REPLACE ({select_list(values)}) FROM {rows})"


def _extra(table: Table, name: str) -> str:
    return f"TRY_CAST(TRY({EXTRAS} ->> {literal(name)}) AS {table.types[name]})"


def _from_first_release(table: Table, rows: str, schema: str) -> str:
    """Apply what loading does today, but did not then: the rules of schema 12, kinds of kernel."""
    match table.name:
        case "Metadata":
            flag = simulated("capture_type", "is_simulation")
            return f"(SELECT * REPLACE ({flag} AS is_simulation) FROM {rows})"
        case "Trace":
            flag = simulated(_extra(all_tables()["Metadata"], "capture_type"), "NULL")
            origins = unix_origins(
                f"{schema}.SystemProfileMetadata", f"{schema}.SystemProfileEvents"
            )
            return f"""(SELECT * EXCLUDE (origin_ns, is_simulated) REPLACE (
                coalesce(is_simulated, is_synthetic) AS is_synthetic,
                CASE WHEN is_simulated IS NULL THEN coalesce(epoch_offset_ns, origin_ns) END
                    AS epoch_offset_ns
            ) FROM {rows} LEFT JOIN ({origins}) USING (trace_id) LEFT JOIN (
                SELECT DISTINCT trace_id, true AS is_simulated FROM {schema}.Metadata WHERE {flag}
            ) USING (trace_id))"""
        case "KernelStackFrames":
            defined = "coalesce(function_line_number, line_number)"
            return f"(SELECT * REPLACE ({defined} AS function_line_number) FROM {rows})"
        case "SystemProfileHbmUsage":
            own = {name: type for name, type in table.types.items() if name != "trace_id"}
            fields = f"json_transform({EXTRAS}, {literal(json.dumps(own))})"
            return f"""(FROM {rows} UNION ALL BY NAME
                SELECT trace_id, unnest(TRY({fields}))
                FROM {schema}.ExtraRecord WHERE section = {_HBM_SECTION})"""
        case "SystemProfileEvents":
            known = f"""CASE WHEN work_class = 'compute' OR category = 'collective_comm'
                THEN coalesce({work_class_sql("category", "name")}, work_class)
                ELSE work_class END"""
            return f"(SELECT * REPLACE ({known} AS work_class) FROM {rows})"
        case "ExtraRecord":
            return f"(FROM {rows} WHERE section IS DISTINCT FROM {_HBM_SECTION})"
    return rows
