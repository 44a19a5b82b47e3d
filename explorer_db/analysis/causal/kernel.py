"""One execution's graph, with what every question about it needs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from explorer_db.common.arrays import to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.causal.execution import window_arguments
from explorer_db.computed.causal.graph import Graph, build_graph
from explorer_db.computed.causal.replay import Change, Floats, Replay
from explorer_db.computed.causal.steps import Flags, Integers, Labels
from explorer_db.definitions.window import given

Place = dict[str, str | tuple[str, ...] | None]

_MOST_OF_IT, _MAX_LINES = 0.8, 3


@dataclass(frozen=True)
class Work:
    """An engine's instructions of one opcode, or the transfers of a tensor, and their path time."""

    unit: str
    name: str | None
    ns: float

    @property
    def label(self) -> str:
        """What to call it."""
        if self.unit == "DMA":
            return f"DMA of {self.name}" if self.name else "DMA"
        return f"{self.unit} {self.name}" if self.name else self.unit


def path_work(replay: Replay, path_ns: Floats | None = None) -> list[Work]:
    """Divide a replay's critical path by work, the longest first. Waits of no known cause too."""
    steps = replay.graph.steps
    unknown = float(replay.lengths()[replay.path.is_unknown].sum()) if path_ns is None else 0
    path_ns = replay.path_ns() if path_ns is None else path_ns
    on_path = np.flatnonzero(path_ns)
    name = np.where(steps.is_transfer, steps.tensor.codes, steps.opcode.codes)[on_path]
    keys, member = np.unique(
        steps.unit.codes[on_path].astype(np.int64) << 32 | name, return_inverse=True
    )
    work = [Work("waiting of unknown cause", None, unknown)] if unknown else []
    for key, total in zip(keys.tolist(), np.bincount(member, path_ns[on_path]), strict=True):
        unit = steps.unit.names[key >> 32] or "unknown engine"
        names = steps.tensor.names if unit == "DMA" else steps.opcode.names
        work.append(Work(unit, names[key & 0xFFFFFFFF], float(total)))
    return sorted(work, key=lambda each: -each.ns)


class Kernel:
    """`focus` has the steps within the kernel's window and the user's, which last `length_ns`."""

    def __init__(self, trace: TraceTables, graph: Graph) -> None:
        self.trace = trace
        self.graph = graph
        self.steps = steps = graph.steps
        self.recorded = Replay(graph)
        self._frames = np.array([steps.window]).T
        if given(trace.window).keys() & {"start_ts", "end_ts", "region"}:
            sql = (
                f"SELECT start_ts, end_ts FROM _frames({window_arguments(trace.window)}) ORDER BY 1"
            )
            self._frames = np.array([to_numpy(c) for c in trace.rows(sql).columns]).clip(
                *steps.window
            )
        self.length_ns = int(np.diff(self._frames, axis=0).sum())
        self.focus = steps.in_window & (self._before(steps.start + 1) > self._before(steps.start))
        path = self.recorded.path
        self.lengths = self._before(path.end) - self._before(path.start)
        """How much of each piece of the recorded path is in focus."""
        self.path_ns = np.bincount(path.step, self.lengths * ~path.is_unknown, len(steps)).astype(
            float
        )

    @classmethod
    def of(cls, trace: TraceTables) -> "Kernel | None":
        """Return the kernel of the execution that the trace's window chooses, if there is one."""
        graph = build_graph(trace)
        return None if graph is None else cls(trace, graph)

    @cached_property
    def hardware(self) -> dict[str, Any]:
        """The row of `_hardware`, which is empty if the trace does not say what it ran on."""
        return dict(*self.trace.rows("FROM _hardware()").to_pylist()[:1])

    def speed_up(self, chosen: Flags, factor: Floats | float) -> Change:
        """Return the change that speeds up those steps which are in focus."""
        return Change.speed_up(self.graph, chosen & self.focus, factor)

    def remove(self, chosen: Flags) -> Change:
        """Return the change that removes them."""
        return self.speed_up(chosen, np.inf)

    def saving_ns(self, change: Change) -> int:
        """Replay a change. One that leaves the recorded path alone can gain nothing."""
        touched = (change.scale[self.recorded.path.step] < 1).any()
        if not (touched or len(change.dropped) or len(change.released)):
            return 0
        return min(Replay(self.graph, change).saving_ns, self.length_ns)

    def share(self, chosen: Flags) -> float:
        """Return some steps' share of the critical path."""
        return float(self.path_ns[chosen].sum()) / max(self.length_ns, 1)

    def with_triggers(self, transfers: Flags) -> Flags:
        """Add the instructions that start some transfers."""
        starts: Flags = np.append(transfers, False)[self.steps.transfer]
        return transfers | starts

    def longest(self, labels: Labels, chosen: Flags) -> list[str]:
        """Return the names that some steps have, by their time on the path and then off it."""
        weights = (self.path_ns + 1e-9 * (self.graph.busy_ns + 1))[chosen]
        totals = np.bincount(labels.codes[chosen], weights, len(labels.names))
        order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        return [name for at in order if (name := labels.names[at]) is not None]

    def place(self, what: str | None, chosen: Flags) -> Place:
        """Say where some steps are: on the few lines that have most of their time, if known."""
        steps = self.steps
        lines: list[str] = []
        for line in self.longest(steps.source_line, chosen)[:_MAX_LINES]:
            if lines and self.share(
                chosen & steps.source_line.among(lines)
            ) >= _MOST_OF_IT * self.share(chosen):
                break
            lines.append(line)
        layer = None if lines else next(iter(self.longest(steps.layer, chosen)), None)
        shown = " and ".join(lines[:1] + [PurePosixPath(line).name for line in lines[1:]])
        return {
            "place": " at ".join(filter(None, [what, shown])) or None,
            "source_line": next(iter(lines), None),
            "other_lines": tuple(lines[1:]),
            "layer": layer if layer and len(steps.layer.names) > 2 else None,
            "engine": next(iter(self.longest(steps.unit, chosen)), None),
            "opcode": next(iter(self.longest(steps.opcode, chosen)), None),
        }

    def _before(self, time: Floats | Integers) -> Floats:
        """Return how much of the focus has passed by each time."""
        start, end = self._frames
        passed = np.cumsum(np.stack([np.zeros(len(start)), end - start]).T.ravel())
        if not len(start):
            return np.zeros(len(time))
        return np.asarray(np.interp(time, self._frames.T.ravel(), passed))
