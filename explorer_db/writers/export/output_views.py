"""Shows a cursor the rows of one part alone, under the tables' own names."""

from collections.abc import Sequence

import duckdb

from explorer_db.definitions.tables import all_tables, stored_tables
from explorer_db.ingestion.losses import INCOMPLETE, LOST_FILE, SAMPLED
from explorer_db.store.views import given_rows
from explorer_db.writers.export.outputs import OutputPart

_TIMES = {
    "SystemProfileEvents": ("start_ts", "end_ts"),
    "SystemProfileMetadata": ("first_ts_ns", "last_ts_ns"),
    **dict.fromkeys(
        ("CpuUsage", "HostMemUsage", "SystemProfileHbmUsage", "CounterSample"), ('"timestamp"',)
    ),
}


def show(cursor: duckdb.DuckDBPyConnection, part: OutputPart) -> None:
    """Hide each table behind a temporary view, which no other cursor sees."""
    rows = {table.name: _own(table.name, part) for table in stored_tables()}
    rows["SchemaFields"] = "FROM memory.main.SchemaFields"
    rows["Warning"] += (
        f" UNION ALL BY NAME SELECT '{INCOMPLETE}' AS category, message FROM ({_losses(part)}) "
        f"ANTI JOIN ({rows['Warning']}) USING (message)"
    )
    if part.devices is not None:
        rows["DeviceProfileList"] = _listing(part, rows["DeviceProfileList"])
    if len(part.traces) > 1:
        rows |= {table: _in_unix_time(rows[table], times) for table, times in _TIMES.items()}
        rows["SystemProfileMetadata"] = _spanning(rows["SystemProfileMetadata"])
    views = (f"CREATE OR REPLACE TEMP VIEW {name} AS {select}" for name, select in rows.items())
    cursor.execute("; ".join(views))


def losses(cursor: duckdb.DuckDBPyConnection, part: OutputPart) -> int:
    """Return how many rows of the part's Warning table tell of what its source had lost."""
    [(count,)] = cursor.execute(f"SELECT count(*) FROM ({_losses(part)})").fetchall()
    return int(count)


def _own(table: str, part: OutputPart) -> str:
    ids = ", ".join(str(trace.trace_id) for trace in part.traces) or "NULL"
    return f"SELECT * FROM memory.main.{table} WHERE trace_id IN ({ids})"


def _losses(part: OutputPart) -> str:
    """A file that gave no trace may have belonged to any part, so it is told in all of them."""
    return f"""
        SELECT DISTINCT CASE WHEN contains(message, path) THEN message
            ELSE concat_ws(': ', path, message) END AS message
        FROM ({_own("IngestIssue", part)} OR trace_id IS NULL) WHERE severity <> 'info'
        UNION SELECT '{SAMPLED}' FROM ({_own("Trace", part)}) WHERE is_sampled
        UNION SELECT '{LOST_FILE}' FROM memory.main.IngestIssue
        WHERE trace_id IS NULL AND severity = 'error'
        ORDER BY message"""


def _listing(part: OutputPart, recorded: str) -> str:
    """List the device parts. What the source said under the same name fills the gaps."""
    name = "device_profile_name"
    others = [column for column in all_tables()["DeviceProfileList"].types if column != name]
    columns = ", ".join(f"coalesce(ours.{each}, theirs.{each}) AS {each}" for each in others)
    return f"""SELECT {name}, {columns}
        FROM ({given_rows("DeviceProfileList", part.devices or ())}) ours
        LEFT JOIN (SELECT DISTINCT ON ({name}) * FROM ({recorded})) theirs USING ({name})
        ORDER BY {name}"""


def _in_unix_time(rows: str, times: Sequence[str]) -> str:
    """Traces that count from zeros of their own need one clock to be merged."""
    shifted = ", ".join(
        f"cast_to_type(TRY_CAST({time} AS BIGINT) + coalesce(_offset, 0), {time}) AS {time}"
        for time in times
    )
    offsets = "SELECT trace_id, epoch_offset_ns AS _offset FROM memory.main.Trace"
    return f"""SELECT * EXCLUDE (_offset) REPLACE ({shifted})
        FROM ({rows}) LEFT JOIN ({offsets}) USING (trace_id)"""


def _spanning(rows: str) -> str:
    """The vendor has one row of metadata, from the first event of any process to the last."""
    first, last = (f"TRY_CAST({end}_ts_ns AS BIGINT)" for end in ("first", "last"))
    return f"""SELECT * REPLACE (
        arg_max(last_ts, {last}) OVER () AS last_ts,
        arg_max(last_ts_ns, {last}) OVER () AS last_ts_ns
    ) FROM ({rows}) ORDER BY {first} LIMIT 1"""
