"""DtypeSummary: an engine's time by the data types of its instructions."""

from explorer_db.computed.base import TraceTables
from explorer_db.definitions.operand_text.accesses import operand_columns
from explorer_db.definitions.operand_text.row_values import FIRST_HASHED_ID

_KEYS = ["engine", "src1_dtype", "src2_dtype", "dst_dtype"]
_TEXT_ROWS = f"(FROM Instruction WHERE static_id >= {FIRST_HASHED_ID})"
_TYPES = ", ".join(f"coalesce(ran.{name}, read.{name}) AS {name}" for name in _KEYS[1:])
_ROWS = f"""
    WITH typed AS (
        SELECT lower(engine) AS engine, {_TYPES}, start_ts, end_ts, duration_ns
        FROM _real_instructions() AS ran
        LEFT JOIN ({operand_columns(_TEXT_ROWS)}) AS read USING (trace_id, static_id)
    ),
    reached AS (
        SELECT *, max(end_ts) OVER (
            PARTITION BY {", ".join(_KEYS)} ORDER BY start_ts
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS busy_until
        FROM typed WHERE coalesce({", ".join(_KEYS[1:])}) IS NOT NULL
    )
    SELECT
        {", ".join(_KEYS)}, count(*) AS instruction_count, sum(duration_ns) AS instruction_time_ns,
        sum(end_ts - least(greatest(start_ts, busy_until), end_ts)) AS active_time_ns,
        active_time_ns / (SELECT nullif(max(total_time), 0) * 1e9 FROM Summary)
            AS active_time_percent
    FROM reached GROUP BY {", ".join(_KEYS)} ORDER BY ALL"""


def compute(_trace: TraceTables) -> dict[str, str]:
    """Return the query for the rows."""
    return {"DtypeSummary": _ROWS}
