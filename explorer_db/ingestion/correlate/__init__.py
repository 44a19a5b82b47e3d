"""Correlates the layers of a profile: operator, launch, submit call, execution and device trace."""

from collections.abc import Sequence

import duckdb

from explorer_db.ingestion.correlate import devices, executions, launches, processes
from explorer_db.ingestion.dedupe import system_exports
from explorer_db.ingestion.loaded_trace import ALIAS, LoadedTrace
from explorer_db.ingestion.span_sql import with_spans

INPUTS = ("ExecutionInfo", "Flow", "Metadata")

_STORE = f"""
    INSERT INTO {ALIAS}.Execution BY NAME
    SELECT * EXCLUDE (place, core, flow_id) FROM _executions
    LEFT JOIN _launched USING (trace_id, id) LEFT JOIN _traced USING (trace_id, id)
    ORDER BY trace_id, start_ts, id
"""
_LINKS = """
    CREATE TEMP TABLE _launched (
        trace_id INTEGER, id BIGINT,
        framework_trace_id INTEGER, launch_id BIGINT, operator_id BIGINT
    );
    CREATE TEMP TABLE _traced (
        trace_id INTEGER, id BIGINT, device_trace_id INTEGER, execution_index INTEGER
    )
"""


def correlate(connection: duckdb.DuckDBPyConnection, traces: Sequence[LoadedTrace]) -> None:
    """Write Execution, and complete what the traces know of their process and clock.

    The connection has a view of each table that has rows, and of those in `INPUTS`.
    """
    processes.by_rows(connection, traces)
    processes.by_folder(traces)
    systems = with_spans(traces, "system")
    if systems:
        system_exports.remove(connection, traces)
    owners = processes.among_processes(connection, traces)
    processes.share_ranks(traces)
    if systems and executions.find(connection, systems):
        connection.execute(_LINKS)
        launches.link(connection, systems, owners)
        devices.link(connection, traces)
        connection.execute(_STORE)
