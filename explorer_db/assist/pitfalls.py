"""The ways in which valid SQL on these tables gives a wrong number, for models and agents.

Each table's own description has more; these are what it does not say.
"""

GENERAL = (
    "A saved query is a table too, as in `FROM saved.engines`. Prefer it to the raw tables: its "
    "figures already allow for overlap and double counting.",
    "NULL means unknown, never 0. An empty table may mean that the capture did not record it.",
    "Times are integer nanoseconds, unless a column's unit says otherwise. A share is 0 to 1.",
    "Spans overlap, so a sum of durations is not elapsed or busy time.",
    "Each device trace counts time from its own zero. With several traces, group and join by "
    "trace_id, and take the trace's name from Trace.",
    "Text is compared by case: a value in the wrong case matches nothing, and gives no error.",
)

BY_TABLE = {
    "ActiveTime": ("ActiveTime.engine is in lower case, as in 'tensor'.",),
    "DmaPacketAggregated": ("Count transfers here, and packets in DmaPacket.",),
    "Instruction": (
        "Instruction.engine is 'Tensor', 'Vector', 'Scalar', 'GpSimd' or 'Sync'.",
        "Instruction.opcode is in upper case, as in 'MATMUL'.",
    ),
    "SystemProfileEvents": (
        "A process is (instance_id, process_id). Count executions in the table Execution.",
    ),
}
