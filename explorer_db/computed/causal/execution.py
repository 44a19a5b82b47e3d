"""Chooses the one execution of a trace that is analysed."""

from collections.abc import Mapping
from dataclasses import dataclass

from explorer_db.computed.base import TraceTables

# Of the model that takes most of the window, the execution of median length among those that the
# window holds most fully.
_TYPICAL = """
WITH held AS (
    SELECT
        *, execution_end_ts - execution_start_ts AS length_ns,
        least(execution_end_ts, {end_ts}) - greatest(execution_start_ts, {start_ts}) AS held_ns
    FROM ExecutionInfo
    WHERE held_ns > 0 AND length_ns > 0 AND coalesce(execution_index = {execution}, true)
    QUALIFY coalesce(neff_name, '') = (
        SELECT coalesce(neff_name, '') FROM ExecutionInfo
        WHERE coalesce(execution_index = {execution}, true) GROUP BY ALL
        ORDER BY sum(greatest(
            least(execution_end_ts, {end_ts}) - greatest(execution_start_ts, {start_ts}), 0
        )) DESC, 1 LIMIT 1
    ) AND count(*) OVER () > 0
),
fullest AS (
    SELECT *, sum(held_ns / length_ns) OVER () AS runs FROM held
    QUALIFY held_ns / length_ns = max(held_ns / length_ns) OVER ()
)
SELECT execution_index, execution_start_ts, execution_end_ts, kernel_start_ts, kernel_end_ts, runs
FROM fullest
QUALIFY row_number() OVER (ORDER BY length_ns, execution_index) = (count(*) OVER () + 1) // 2
"""
_WHOLE_TRACE = """
SELECT NULL, least(min(start_ts), 0), max(end_ts), NULL, NULL, 1 FROM Instruction
HAVING count(end_ts) > 0
    AND NOT EXISTS (FROM ExecutionInfo WHERE execution_end_ts > execution_start_ts)
"""


@dataclass(frozen=True)
class Execution:
    """`index` is None if the trace lists no executions, and the kernel's window if it is unknown.

    `runs` is how many executions of the same model the window holds, which this one stands for.
    """

    index: int | None
    start: int
    end: int
    kernel_start: int | None
    kernel_end: int | None
    runs: float


def choose_execution(trace: TraceTables, window: Mapping[str, object]) -> Execution | None:
    """Return the execution that a window names, else a typical one, or None if it holds none."""
    values = {
        name: f"{int(value)}" if isinstance(value := window.get(name), int) else "NULL::BIGINT"
        for name in ("start_ts", "end_ts", "execution")
    }
    for sql in (_TYPICAL.format(**values), _WHOLE_TRACE):
        if (rows := trace.rows(sql)).num_rows:
            return Execution(*(column[0].as_py() for column in rows.columns))
    return None
