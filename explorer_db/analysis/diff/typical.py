"""The critical path of a typical execution, divided by work."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from explorer_db.computed.base import TraceTables

_LISTED = """
SELECT execution_index FROM ExecutionInfo
WHERE execution_start_ts <= {ts} AND execution_end_ts > {ts}
ORDER BY execution_start_ts DESC LIMIT 1
"""
_ONLY_KERNEL = """
SELECT min(kernel_start_ts), min(kernel_end_ts) FROM ExecutionInfo HAVING count(*) = 1
"""


class Work(NamedTuple):
    """Instructions or transfers alike. An instruction that starts a transfer has its tensor."""

    unit: str | None
    opcode: str | None
    tensor: str | None
    source_line: str | None


@dataclass(frozen=True)
class TypicalPath:
    """`work` is the known time on the path within the kernel's window, or without one in all.

    `instructions` counts all that the kernel ran, by engine, opcode, type and shape.
    """

    execution: int | None
    start: int
    end: int
    kernel: tuple[int, int] | None
    work: dict[Work, int]
    instructions: Counter[tuple[object, ...]]
    names_tensors: bool


def read_path(trace: TraceTables, ts: int | None) -> TypicalPath | str:
    """Return the path of the execution that runs at a time, or a sentence on why it has none."""
    import numpy as np

    from explorer_db.computed.causal.execution import choose_execution
    from explorer_db.computed.causal.graph import Graph
    from explorer_db.computed.causal.replay import Replay
    from explorer_db.computed.causal.steps import WAITS, Steps

    listed = [] if ts is None else trace.rows(_LISTED.format(ts=ts)).column(0).to_pylist()
    if (run := choose_execution(trace, {"execution": listed[0]} if listed else {})) is None:
        return "It has no instructions."
    if run.kernel_start is None and (stated := trace.rows(_ONLY_KERNEL)).num_rows:
        run = replace(run, kernel_start=stated[0][0].as_py(), kernel_end=stated[1][0].as_py())
    steps = Steps(trace, run)
    if not steps.instructions:
        return "It has no instructions."
    graph = Graph(trace, steps)
    if graph.shortfall:
        return graph.shortfall
    path = Replay(graph).path
    start, end = (ends.round().clip(*steps.window) for ends in (path.start, path.end))
    labels = (steps.unit, steps.opcode, steps.tensor, steps.source_line)
    codes = np.stack([each.codes for each in labels], axis=1)
    keys, member = np.unique(codes[path.step], axis=0, return_inverse=True)
    times = np.bincount(member.ravel(), (end - start) * ~path.is_unknown)
    own = steps.is_kernel & ~steps.is_transfer & ~steps.opcode.among(WAITS)
    shapes = (steps.dtype.codes, steps.numbers("partitions"), steps.numbers("elements"))
    ran, counts = np.unique(
        np.column_stack([codes[:, :2], *shapes])[own], axis=0, return_counts=True
    )
    units, opcodes, dtypes = steps.unit.names, steps.opcode.names, steps.dtype.names
    return TypicalPath(
        execution=run.index,
        start=run.start,
        end=run.end,
        kernel=None if run.kernel_start is None or run.kernel_end is None else steps.window,
        work={
            Work(*(each.names[code] for each, code in zip(labels, key, strict=True))): int(ns)
            for key, ns in zip(keys, times, strict=True)
            if ns
        },
        instructions=Counter(
            {
                (units[unit], opcodes[op], dtypes[dtype], *shape): n
                for (unit, op, dtype, *shape), n in zip(ran.tolist(), counts.tolist(), strict=True)
            }
        ),
        names_tensors=bool(steps.tensor.codes[steps.in_window].any()),
    )
