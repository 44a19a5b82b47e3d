"""Finds a device trace's executions among a system trace's, and so its offset from Unix time."""

from collections.abc import Sequence

import duckdb

from explorer_db.ingestion.correlate.issues import NO_PROCESS, no_executions_reason, not_aligned
from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace
from explorer_db.ingestion.span_sql import UNIX_NS

# `device_ts` is the execution's start on the device's own clock.
_CANDIDATES = f"""
    CREATE TEMP TABLE _candidates AS
    SELECT run.* EXCLUDE (flow_id), run.start_ts - event.start_ts
        + TRY((event.extra_attributes_json ->> 'nc_timestamp_ns')::BIGINT) AS device_ts
    FROM _executions AS run JOIN {SPANS} AS event USING (trace_id, id)
"""
_SIDES = """
    CREATE OR REPLACE TEMP TABLE _host AS FROM _candidates
    WHERE instance_id = $host AND process_id = $pid AND coalesce(nc_idx = $core, true)
"""
_RECORDED = """
    CREATE OR REPLACE TEMP TABLE _recorded AS
    SELECT execution_index, execution_start_ts AS since, execution_end_ts - since AS length,
        (SELECT min(TRY((extra_attributes_json ->> 'device_zero_ps')::BIGINT)) // 1000
            FROM Metadata WHERE trace_id = {id}) AS zero
    FROM ExecutionInfo WHERE trace_id = {id} AND length IS NOT NULL
"""
_COUNTS = """
    SELECT (SELECT count(*) FROM _host), (SELECT count(*) FROM _recorded),
        EXISTS (FROM _host WHERE device_ts IS NOT NULL)
            AND EXISTS (FROM _recorded WHERE zero IS NOT NULL)
"""
# On one clock, two records are of one execution if each holds the middle of the other.
_BY_CLOCK = """
    SELECT trace_id, id, core, execution_index, start_ts, start_ts - device_ts + zero AS shift
    FROM _host JOIN _recorded
        ON zero + since + length // 2 BETWEEN device_ts AND device_ts + (end_ts - start_ts)
    WHERE device_ts + (end_ts - start_ts) // 2 - zero BETWEEN since AND since + length
    QUALIFY count(*) OVER (PARTITION BY trace_id, id) = 1
        AND count(*) OVER (PARTITION BY core, execution_index) = 1
"""
# Without it, all the executions of a core must agree: in number, in length to 5%, and in spacing
# to 0.1 ms plus the drift of two clocks.
_BY_ORDER = """
    SELECT trace_id, id, core, execution_index, start_ts, start_ts - since AS shift
    FROM (
        SELECT *, count(*) OVER own AS total, row_number() OVER (own ORDER BY start_ts) AS nth
        FROM _host WINDOW own AS (PARTITION BY core)
    ) JOIN (
        SELECT *, count(*) OVER () AS total, row_number() OVER (ORDER BY since) AS nth
        FROM _recorded
    ) USING (total, nth)
    WINDOW own AS (PARTITION BY core)
    QUALIFY bool_and(coalesce(abs(end_ts - start_ts - length) <= length // 20, false)) OVER own
        AND max(shift) OVER own - min(shift) OVER own <= 100_000 + max(since) OVER own // 10_000
"""
_SIMULATED = "FROM Metadata WHERE trace_id = ? AND is_simulation AND capture_type <> 'hardware'"
_OFFSETS = "SELECT trace_id, min(start_ts), quantile_disc(shift, 0.5) FROM _pairs GROUP BY 1, core"
_UNAMBIGUOUS = """
    DELETE FROM _traced WHERE (trace_id, id) IN (
        SELECT (trace_id, id) FROM _traced GROUP BY trace_id, id HAVING count(*) > 1
    )
"""


def link(connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]) -> None:
    """Fill `_traced`, and give each device trace its offset or an issue that says why not."""
    devices = [trace for trace in traces if trace.info.kind == "device"]
    if not devices:
        return
    connection.execute(_CANDIDATES)
    offsets = {trace.id: trace.epoch_offset_ns for trace in traces}
    for device in devices:
        if reason := _pair(connection, device) or _align(connection, device, offsets):
            device.report(not_aligned(reason))
    connection.execute(_UNAMBIGUOUS)


def _pair(connection: duckdb.DuckDBPyConnection, device: LoadedTrace) -> str | None:
    """Make `_pairs`, or return why there are none."""
    info = device.info
    if info.instance_id is None or info.process_id is None:
        return NO_PROCESS
    if connection.execute(_SIMULATED, [device.id]).fetchall():
        return "it was simulated, so its executions are not those of the system trace"
    place = {"host": info.instance_id, "pid": info.process_id, "core": info.nc_idx}
    connection.execute(_SIDES, place)
    connection.execute(_RECORDED.format(id=device.id))
    [(seen, recorded, has_clock)] = connection.execute(_COUNTS).fetchall()
    if not seen:
        return no_executions_reason(info.process_id, info.nc_idx)
    if not recorded:
        return "it does not say when its executions ran"
    pairs = f"CREATE OR REPLACE TEMP TABLE _pairs AS {_BY_CLOCK if has_clock else _BY_ORDER}"
    if connection.execute(pairs).fetchall() != [(0,)]:
        return None
    if has_clock:
        return "by the device's clock, the system trace has no execution at the time of its own"
    return (
        f"its executions ({recorded:,}) and the system trace's ({seen:,}) "
        "differ in number, length or spacing"
    )


def _align(
    connection: duckdb.DuckDBPyConnection, device: LoadedTrace, offsets: dict[int, int | None]
) -> str | None:
    """Record the pairs and set the offset, or return why it stays unknown."""
    [(system, start, shift), *others] = connection.execute(_OFFSETS).fetchall()
    if others:
        return "the executions of several cores or system traces fit its own"
    connection.execute(
        f"INSERT INTO _traced SELECT trace_id, id, {device.id}, execution_index FROM _pairs"
    )
    if offsets[system] is None and start < UNIX_NS:
        return "its executions are linked, but the system trace is not in Unix time"
    device.epoch_offset_ns = shift + (offsets[system] or 0)
    return None
