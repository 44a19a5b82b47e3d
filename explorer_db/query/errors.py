"""Turns DuckDB's errors into a line or two that name the cause and the remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from explorer_db.definitions.macros import all_macros
from explorer_db.definitions.tables import all_tables
from explorer_db.errors import QueryError, StoppedError, StoreError, did_you_mean
from explorer_db.query.statements import tables_read
from explorer_db.store.selection import BAD_BLOCK

# The vendor's JSON export, and SQL written for it, still use the names on the left.
_OLDER_NAMES = {
    "bus_bw": "bus_bandwidth",
    "cc_trigger": "trigger_start_ts",
    "device_core_idx": "pcore_idx",
    "dma_engine": "engine_idx",
    "dma_queue": "queue_name",
    "duration": "duration_ns",
    "evt_wait_time": "evt_wait_time_ns",
    "label": "timeline_track",
    "lnc_idx": "nc_idx",
    "percent_usage": "used_percent",
    "read_size": "read_bytes",
    "sb_read_bytes": "sbuf_read_bytes",
    "sb_write_bytes": "sbuf_write_bytes",
    "subgraph": "pcore_idx",
    "subgroup": "engine",
    "timestamp": "start_ts",
    "transfer_size": "transfer_bytes",
    "usage": "used_bytes",
    "util": "util_percent",
}
_DISK_FULL = re.compile("No space left on device|Disk quota exceeded|File too large")
_NO_TABLE = re.compile(r'Table with name "?(.+?)"? does not exist')
_NO_FUNCTION = re.compile(r'Function with name "?(.+?)"? does not exist')
_NO_COLUMN = re.compile(r'(?:Referenced column|does not have a column named) "?([^"\s]+)')
_NO_VALUE = re.compile(r"Values were not provided for the following [\w ]*parameters: (.+)")
_WRITE = re.compile(
    r"read-only mode|is not an? table|base table|is of type View|Can only modify view"
)
_PRIVATE_DATABASE = re.compile(r'"?\b_profile_\d+"?\.(?:"?main"?\.)?')
_MAX_MESSAGE_LENGTH = 400


@contextmanager
def query_errors(sql: str, prefix: str = "") -> Iterator[None]:
    """Raise what DuckDB raises in the block as a `QueryError`, and Ctrl-C as itself."""
    try:
        yield
    except duckdb.InterruptException:
        raise StoppedError("The query was cancelled.") from None
    except duckdb.Error as error:
        if BAD_BLOCK in str(error):  # The session adds which file it is.
            raise StoreError(str(error)) from None
        raise QueryError(prefix + explain(str(error), sql)) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def explain(message: str, sql: str) -> str:
    """Reword one of DuckDB's messages about that SQL."""
    message = _PRIVATE_DATABASE.sub("", message)
    first = message.partition("\n")[0]
    if first.startswith("Out of Memory"):
        return (
            "The query ran out of memory. Raise --memory-limit (memory_limit= in Python), "
            "or narrow the query or its traces."
        )
    if "Could not write" in first and (full := _DISK_FULL.search(first)):
        if "duckdb_temp" not in first:
            return f"The output cannot be written: {full[0]}."
        return f"The query cannot spill: {full[0]}. Set EXPLORER_DB_CACHE to a folder with room."
    if first.startswith(("Catalog", "Binder", "Invalid Input")) and _WRITE.search(first):
        return "Profiles are read-only. To change rows, copy them with CREATE TEMP TABLE ... AS."
    if first.startswith("Permission") and "configuration" in first:
        return "SQL may read only the profile here, and no file, network or extension."
    if match := _NO_TABLE.search(first):
        advice = did_you_mean(match[1], [*all_tables(), *_suggestions(message)])
        return f"There is no table named {match[1]}.{advice or ' `schema` lists the tables.'}"
    if match := _NO_FUNCTION.search(first):
        known = [*(macro.name for macro in all_macros()), *_suggestions(message)]
        return f"There is no function named {match[1]}.{did_you_mean(match[1], known)}"
    if match := _NO_COLUMN.search(first):
        return _no_column(match[1], sql, _suggestions(message))
    if match := _NO_VALUE.search(first):
        return f"No value for the parameter {match[1]}. Use --param NAME=VALUE (params= in Python)."
    location = re.search(r"^LINE \d+: .*", message, re.MULTILINE)
    cause = first if len(first) <= _MAX_MESSAGE_LENGTH else first[:_MAX_MESSAGE_LENGTH] + "..."
    return f"{cause}\n{location[0]}" if location else cause


def _suggestions(message: str) -> list[str]:
    """Return the names that DuckDB suggests, without the private databases that they are in."""
    line = re.search(r"(?:Did you mean|Candidate bindings:)(.*)", message)
    return [name.rpartition(".")[2] for name in re.findall(r"[\w.]{2,}", line[1])] if line else []


def _no_column(name: str, sql: str, suggested: list[str]) -> str:
    tables = tables_read(sql)
    columns = [column for table in tables for column in table.types]
    problem = f"There is no column named {name}."
    current = _OLDER_NAMES.get(name.lower())
    if current in columns:
        return f"{problem} Did you mean {current}? {name} is its older name in the JSON export."
    if name.lower() in columns:
        return f"The column {name} is not available at that place in the query."
    listing = f" `schema {tables[0].name}` lists the columns." if len(tables) == 1 else ""
    return problem + (did_you_mean(name, [*columns, *suggested]) or listing)
